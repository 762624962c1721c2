/* Tokenizers from files: given as a model, or learnt from text. */
#pragma once

#include "tokenizers/tokenizer.h"

/* A SentencePiece model or subword-nmt's BPE codes, told apart by their contents. */
bool subwords_load(const char *path, Tokenizer **tokenizer, Error *err);

typedef struct SubwordTraining {
    int size; /* an upper bound on the pieces */
    uint64_t seed;
    bool fold_case;
} SubwordTraining;

/* Trains SentencePiece on a sample of the files' lines, of bounded size. */
bool subwords_train(const char *const *paths, int count, const SubwordTraining *training, Tokenizer **tokenizer,
                    Error *err);
