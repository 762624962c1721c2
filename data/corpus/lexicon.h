/* One side's uncut list of token types, and the steps that turn a block of lines into ids from it. Each distinct word
 * goes through the tokenizer once. Ids depend on the order of the blocks alone, however many are scanned at a time. */
#pragma once

#include "data/corpus/corpus.h"
#include "data/corpus/counter.h"
#include "data/corpus/line_sample.h"
#include "tokenizers/codec.h"

typedef struct IdList {
    int32_t *items;
    size_t count, capacity;
} IdList;

typedef struct Lexicon {
    Tokenizer *tokenizer;
    bool fold_case;
    int truncation;
    Counter types;
    Counter words;             /* those that went through the tokenizer */
    IdList pieces, piece_ends; /* word w has the types pieces[piece_ends[w]] up to pieces[piece_ends[w + 1]] */
    bool cutting;              /* the current corpus's words are in `words`, and not types themselves */
    IdList prefix;             /* the current corpus's */
    LineSample sample;
    bool falls_back;    /* words are cut by fallback_split */
    const Vocab *known; /* for that; NULL where the vocabulary is still to be made */
} Lexicon;

/* Free the lexicon whether or not this succeeds. */
bool lexicon_open(Lexicon *lexicon, const TextRules *rules, Error *err);
void lexicon_free(Lexicon *lexicon);
void lexicon_begin_corpus(Lexicon *lexicon, bool already_cut, Span prefix);

/* One side of a block on its way. Zero it once, and reuse it. */
typedef struct BlockSide {
    Buffer folded;
    IdList words; /* the lexicon's ids, or ~id in `fresh` */
    size_t line_starts[BLOCK_PAIRS + 1];
    Span lines[BLOCK_PAIRS];
    uint64_t shapes[BLOCK_PAIRS]; /* see shape_add */
    Counter fresh;                /* the words that the lexicon did not have */
    int32_t *fresh_rank;          /* the order in which they get ids: common words first, for short varints */
    Buffer fresh_pieces;          /* in that order, with a NUL after each word's */
    IdList fresh_ids;
    IdList kept_types, kept_words;
} BlockSide;

void block_side_free(BlockSide *block);

/* The text as the lexicon spells it: in lower case, which the block then holds, or as it is. */
Span lexicon_fold(const Lexicon *lexicon, Span text, BlockSide *block);
/* 1. Finds the words of `count` folded lines. Several blocks may be scanned at once. */
void lexicon_scan(const Lexicon *lexicon, Span text, int count, BlockSide *block);
/* 2. Gives the block's new words and pieces their ids. One block at a time, in order. */
void lexicon_learn(Lexicon *lexicon, BlockSide *block);
/* 3. Appends the prefix and a line's types to kept_types, and its words to kept_words. Returns the number of types
 * after the prefix. Several blocks at once. */
int lexicon_spell(const Lexicon *lexicon, BlockSide *block, int line);
/* 4. Counts what the two lists still hold. One block at a time, in order. */
void lexicon_count(Lexicon *lexicon, const BlockSide *block);

/* Appends the commonest whole words, as many as a codec records, each followed by a space. */
void lexicon_common_words(const Lexicon *lexicon, Buffer *words);
