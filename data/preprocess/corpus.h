/* A parallel corpus as the user has it, and its pairs of lines, a block at a time. */
#pragma once

#include "data/batch.h"
#include "data/lines.h"

#include <limits.h>

enum { NO_LENGTH_LIMIT = INT_MAX, BLOCK_PAIRS = 1024 };

typedef enum EmptyPolicy { EMPTY_DROPPED, EMPTY_KEPT, EMPTY_REFUSED } EmptyPolicy;

typedef struct CorpusText {
    const char *id; /* may be empty */
    const char *path[SIDE_COUNT];
    bool validation;
    int weight;
    bool already_cut;           /* its words are pieces, and no tokenizer sees them */
    Span prefix[SIDE_COUNT];    /* tokens, between spaces, that go before each sentence */
    int max_length[SIDE_COUNT]; /* in tokens, after truncation and without the prefix; a longer pair is dropped */
    bool length_in_words;       /* the limit counts words instead */
    EmptyPolicy empty;          /* for a pair with no token on one side */
} CorpusText;

typedef struct TextBlock {
    Buffer text[SIDE_COUNT]; /* each line ends with a NUL */
    int count;
    int64_t first; /* the number of pairs before it */
} TextBlock;

typedef struct PairReader {
    LineReader *side[SIDE_COUNT];
    int64_t shard_size; /* no block crosses a multiple of this; 0 for no shards */
    int64_t limit;      /* the pairs to read, which may be raised later */
    int64_t count;
    bool ended;
    uint64_t hash; /* of all that was read */
} PairReader;

/* Close the reader whether or not this succeeds. */
bool pairs_open(PairReader *reader, const CorpusText *corpus, int64_t shard_size, Error *err);
void pairs_close(PairReader *reader);
/* The block is empty at the end, and at the limit. */
bool pairs_read(PairReader *reader, TextBlock *block, Error *err);

void text_block_free(TextBlock *block);
