/* Where training data comes from: the prefix of a preprocessed data set, or OpenNMT-py 3.x's `data:` block. */
#pragma once

#include "cmd/options/groups/corpus.h"
#include "cmd/options/groups/transforms.h"
#include "data/dataset/dataset.h"

typedef struct CorporaOptions {
    const ConfigNode *data;
    const char *save_data;
    bool overwrite, share_vocab;
    const char *vocab[SIDE_COUNT];
    int max_length[SIDE_COUNT];
    int skip_empty_level;
    TransformOptions transforms;
    CorpusOptions corpus;

    StringList ids;
    IntList weights;
    int vocab_size[SIDE_COUNT], min_frequency[SIDE_COUNT], vocab_multiple;
} CorporaOptions;

/* What build_vocab and train share, and what train adds. Both tables fill one CorporaOptions. */
extern const Option corpora_options[], corpora_train_options[];

/* The groups of a training command, for the CorporaOptions at `offset` in its settings. */
/* clang-format off */
#define CORPORA_GROUPS(offset) \
    {"Data", corpora_options, offset}, \
    CORPUS_GROUPS((offset) + offsetof(CorporaOptions, corpus)), \
    {"Corpora and vocabulary", corpora_train_options, offset}, \
    {"Transforms", transform_options, (offset) + offsetof(CorporaOptions, transforms)}
/* clang-format on */

/* Opens the data set. A data block's shards go under -save_data, or else beside
 * `save_model`, and are made again only when their inputs have changed. Their text must then suit `trained`, the codec
 * of -train_from, unless that is NULL. */
Dataset *corpora_open(const CorporaOptions *options, const Arguments *arguments, const char *save_model,
                      const Codec *trained, int threads, Error *err);

/* Applies -data_ids. Without -data_weights each corpus keeps its own weight, or with `equal_weights` gets 1. */
bool corpora_select(const CorporaOptions *options, Dataset *dataset, bool equal_weights, Error *err);

/* The codec to train with, to be freed: a copy of `trained`, or of the data set's own where that is NULL. A model
 * without tokenizers takes those of a data set that has its vocabulary, and an imported one those of any data block. */
Codec *corpora_codec(const CorporaOptions *options, const Dataset *dataset, const Codec *trained, Error *err);

/* The prefix of the shards that corpora_open reads, to be freed. */
char *corpora_prefix(const CorporaOptions *options, const char *save_model);
