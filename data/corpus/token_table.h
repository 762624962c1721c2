/* One side's table of all token types, before any vocabulary limit, and the four steps that encode a block of lines
 * with it. Each distinct word is tokenised once. Ids depend only on the order of the blocks, not on the number of
 * threads. */
#pragma once

#include "data/corpus/corpus.h"
#include "data/corpus/counter.h"
#include "data/corpus/line_sample.h"
#include "tokenizers/codec.h"

typedef struct IdList {
    int32_t *items;
    size_t count, capacity;
} IdList;

typedef struct TokenTable {
    Tokenizer *tokenizer;
    bool fold_case;
    int truncation;
    Counter types;
    Counter words;                   /* those that went through the tokenizer */
    IdList pieces, piece_ends;       /* word w has the types pieces[piece_ends[w]] up to pieces[piece_ends[w + 1]] */
    IdList first_pieces, first_ends; /* the same at the start of a line; empty unless the tokenizer marks that */
    bool tokenizing;                 /* the current corpus's words are in `words`, and not types themselves */
    IdList prefix;                   /* the current corpus's */
    LineSample sample;
    bool use_fallback;  /* words are tokenised by fallback_split */
    const Vocab *known; /* fallback_split's vocabulary; NULL if it has yet to be built */
} TokenTable;

/* Free the table whether or not this succeeds. */
bool token_table_open(TokenTable *table, const TextRules *rules, Error *err);
void token_table_free(TokenTable *table);
void token_table_begin_corpus(TokenTable *table, bool pretokenized, Span prefix);

/* The working state for one side of a block. Zero it once, and reuse it. */
typedef struct BlockSide {
    Buffer folded;
    IdList words; /* the table's ids, or ~id in `new_words` */
    size_t line_starts[BLOCK_PAIRS + 1];
    Span lines[BLOCK_PAIRS];
    uint64_t length_hashes[BLOCK_PAIRS]; /* see length_hash_add */
    Counter new_words;                   /* the words that the table did not have */
    int32_t *new_rank;                   /* the order in which they get ids: common words first, for short varints */
    Buffer new_pieces;                   /* in that order, with a NUL after each word's */
    IdList new_ids;
    IdList kept_types, kept_words;
} BlockSide;

void block_side_free(BlockSide *block);

/* Returns the text in lower case, stored in the block, if the table folds case; otherwise the text itself. */
Span token_table_fold(const TokenTable *table, Span text, BlockSide *block);
/* 1. Finds the words of `count` folded lines. Several blocks may be scanned at once. */
void token_table_scan(const TokenTable *table, Span text, int count, BlockSide *block);
/* 2. Gives the block's new words and pieces their ids. One block at a time, in order. */
void token_table_add_new(TokenTable *table, BlockSide *block);
/* 3. Appends the prefix and a line's types to kept_types, and its words to kept_words. Returns the number of types
 * after the prefix. Several blocks at once. */
int token_table_encode(const TokenTable *table, BlockSide *block, int line);
/* 4. Counts what the two lists still hold. One block at a time, in order. */
void token_table_count(TokenTable *table, const BlockSide *block);

/* Appends the commonest whole words, as many as a codec records, each followed by a space. */
void token_table_common_words(const TokenTable *table, Buffer *words);
