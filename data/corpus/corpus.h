/* Reads a parallel corpus, from two files or from files that hold both sides, in blocks of sentence pairs. */
#pragma once

#include "data/corpus/pair_format.h"

#include <limits.h>

enum { NO_LENGTH_LIMIT = INT_MAX, BLOCK_PAIRS = 1024 };

/* Ends the message of each refusal that the option overrides. */
#define OR_SKIP_CHECKS ", or add -skip_corpus_checks"

/* EMPTY_KEPT keeps a pair that is blank on both sides, and still drops one that lacks its translation. */
typedef enum EmptyPolicy { EMPTY_DROPPED, EMPTY_KEPT, EMPTY_REFUSED } EmptyPolicy;

typedef struct TextBlock {
    Buffer text[SIDE_COUNT]; /* each line ends with a NUL. NFC is left to the threads that take the block. */
    bool bad[BLOCK_PAIRS];   /* -on_error skip dropped the pair, and its lines are empty here */
    int count;
    int64_t first;               /* the number of pairs before it */
    const char *path;            /* of the source's file; no block has pairs of two */
    int64_t lines[BLOCK_PAIRS];  /* where each pair begins there */
    int64_t places[BLOCK_PAIRS]; /* each pair's index in the corpus, counting those that are left out */
} TextBlock;

/* A whole corpus in memory, so that even a pipe can be read twice. */
typedef struct StoredCorpus {
    TextBlock *blocks;
    size_t count, capacity;
} StoredCorpus;

/* A bit for each pair of a corpus, by its place. Zero is empty. */
typedef struct PairSet {
    uint8_t *bits;
    size_t capacity;
} PairSet;

typedef struct CorpusText {
    const char *id; /* may be empty */
    const char *path[SIDE_COUNT];
    int weight;
    bool validation;
    bool pretokenized;               /* its words are already subwords, so the tokenizer is not run */
    Span prefix[SIDE_COUNT];         /* tokens, between spaces, that go before each sentence */
    int max_length[SIDE_COUNT];      /* in tokens, after truncation and without the prefix; a longer pair is dropped */
    bool default_length[SIDE_COUNT]; /* the user did not choose that limit */
    bool length_in_words;            /* the limit counts words instead */
    EmptyPolicy empty;               /* for a pair with no token on one side */
    ReadOptions reading[SIDE_COUNT];
    bool one_file; /* then both paths name it, and it is TSV unless there are `files` */
    TsvLayout layout;
    const char *const *files; /* in any format, to be read one after another; the paths name the first */
    int file_count;
    const char *language[SIDE_COUNT]; /* what to take from those, or NULL */
    const PairSet *left_out;          /* if set, readers pass over these pairs */
    const StoredCorpus *stored;       /* if set, the pairs come from here, and the paths only serve messages */
} CorpusText;

/* The paths of all its files, and NULL after the last. */
const char *corpus_path(const CorpusText *corpus, int index);
/* Whether it can be read twice, which a pipe cannot. */
bool corpus_can_reopen(const CorpusText *corpus);
/* For work that reads it several times: fails for a pipe, and for a file that cannot be opened. */
bool corpus_check_rereadable(const CorpusText *corpus, Error *err);
/* Puts the corpus's files before the message, and returns false. */
bool fail_within_corpus(const CorpusText *corpus, Error *err);

typedef struct PairReader {
    const CorpusText *corpus;
    const StoredCorpus *stored; /* if set, the blocks come from here, and there are no files */
    size_t next_stored;
    PairFile file;
    int file_index;
    SideLanguages earlier; /* of the files before it. They serve where the corpus names none, so that all agree. */
    bool file_ended;
    bool logs;          /* set it in the one pass that should list the bad lines */
    bool keeps_bad;     /* a bad pair keeps what is valid of its text */
    int64_t shard_size; /* no block crosses a multiple of this; 0 for no shards */
    int64_t limit;      /* the pairs to read, which may be raised later */
    int64_t count, place, faults, incomplete;
    Error first_fault;
    bool ended;
    uint64_t hash; /* of all that was read */
} PairReader;

/* Close the reader whether or not these succeed. */
bool pairs_open(PairReader *reader, const CorpusText *corpus, int64_t shard_size, Error *err);
/* For a pass that wants one side. The other's lines may be empty. */
bool pairs_open_side(PairReader *reader, const CorpusText *corpus, Side side, Error *err);
void pairs_close(PairReader *reader);
/* The block is empty at the end, and at the limit. */
bool pairs_read(PairReader *reader, TextBlock *block, Error *err);
/* For progress, in a unit of its own. The total is 0 where it is unknown. */
double pairs_total(const PairReader *reader);
double pairs_done(const PairReader *reader);
/* Reads the whole corpus, which checks every line, and returns the hash of its text. */
bool pairs_hash_all(const CorpusText *corpus, int64_t shard_size, uint64_t *hash, Error *err);

/* Reads the rest into memory. */
bool pairs_store(PairReader *reader, StoredCorpus *stored, Error *err);
void pairs_open_stored(PairReader *reader, const CorpusText *corpus, const StoredCorpus *stored);

void stored_corpus_add(StoredCorpus *stored, const Span pair[SIDE_COUNT]);
void stored_corpus_free(StoredCorpus *stored);
/* Finds the sentences of each pair. */
void text_block_split(const TextBlock *block, Span pairs[][SIDE_COUNT]);
void text_block_free(TextBlock *block);
void pair_set_add(PairSet *set, int64_t place);
