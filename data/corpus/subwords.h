/* Loads a subword model from a file, or trains SentencePiece on the corpora. */
#pragma once

#include "data/corpus/corpus.h"
#include "tokenizers/tokenizer.h"

/* A SentencePiece model or subword-nmt's BPE codes, told apart by their contents. */
bool subwords_load(const char *path, Tokenizer **tokenizer, Error *err);

typedef struct SubwordTraining {
    int size; /* an upper bound on the pieces */
    uint64_t seed;
    bool fold_case, keep_characters;
    bool sides[SIDE_COUNT]; /* those to learn from */
} SubwordTraining;

/* Trains SentencePiece on a sample of the training corpora's lines, of bounded size. */
bool subwords_train(const CorpusText *corpora, int count, const SubwordTraining *training, Tokenizer **tokenizer,
                    Error *err);
