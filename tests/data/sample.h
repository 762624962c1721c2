/* Small data sets for tests. */
#pragma once

#include "tests/support/support.h"

#include "data/corpus/preprocess.h"
#include "data/dataset/batcher.h"

/* Two scratch files, with no limit on length. An id of "valid" makes it the validation set. */
CorpusText sample_corpus(const char *id, const char *source, const char *target);
/* Seeded pairs of random length. Both sentences of pair i start with the word ID + i, such as "a17". */
CorpusText numbered_corpus(const char *id, int pairs, int longest);
/* Replaces any data set of this name in the scratch folder, and keeps every word. */
PreprocessJob sample_job(const char *name, const CorpusText *corpora, int count);
Dataset *sample_dataset(const PreprocessJob *job);

/* Appends a line for each sentence of one side. */
void append_sentences(Buffer *text, const Codec *codec, const Batch *batch, Side side);
/* Expects the vocabulary to be these tokens, each followed by a space. */
void expect_vocab(const Vocab *vocab, const char *tokens);
