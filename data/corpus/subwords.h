/* Loads a subword model from a file, or trains SentencePiece on the corpora. */
#pragma once

#include "core/base/random.h"
#include "data/corpus/corpus.h"
#include "data/corpus/counter.h"
#include "tokenizers/tokenizer.h"

/* A SentencePiece model or subword-nmt's BPE codes, told apart by their contents. */
bool subwords_load(const char *path, Tokenizer **tokenizer, Error *err);

/* Pieces are learnt from this much of a line at most. */
enum { SUBWORD_SAMPLE_BYTES = 512 };

typedef struct SubwordTraining {
    int size; /* an upper bound on the pieces, beside the bytes */
    uint64_t seed;
    bool fold_case, keep_characters;
    bool sides[SIDE_COUNT]; /* those to learn from */
} SubwordTraining;

/* Trains SentencePiece on a sample of the training corpora's lines, of bounded size. The model has byte fallback,
 * unless the bytes would outnumber the pieces asked for: so many tokens that never occur make a toy model slow to
 * learn. */
bool subwords_train(const CorpusText *corpora, int count, const SubwordTraining *training, Tokenizer **tokenizer,
                    Error *err);
/* The same without byte fallback, on words that have been counted, of which there is at least one. */
bool subwords_train_on_words(const Counter *words, int size, Random *random, Tokenizer **tokenizer, Error *err);

/* If the SentencePiece model has byte fallback, counts once each piece that it can give and `types` has not counted. A
 * vocabulary of all those types can spell any text. Returns whether it has. */
bool subwords_count_unseen(SubwordModel model, Counter *types);
