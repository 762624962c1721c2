/* The options that name training data: the prefix of a preprocessed data set, or OpenNMT-py 3.x's `data:` block. */
#pragma once

#include "cmd/options/groups/corpus.h"
#include "cmd/options/groups/transforms.h"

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
