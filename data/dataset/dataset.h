/* A preprocessed corpus: P.vocab.zst and the shards that it lists. */
#pragma once

#include "data/dataset/manifest.h"

typedef struct Dataset Dataset;

/* Checks that every listed shard is there and is the one that was listed. */
Dataset *dataset_open(const char *prefix, Error *err);
void dataset_close(Dataset *dataset);

const Codec *dataset_codec(const Dataset *dataset);
bool dataset_has_validation(const Dataset *dataset);
/* Of the training shards' uncompressed content. */
uint64_t dataset_hash(const Dataset *dataset);

/* Trains only on the named corpora, mixed by weight. Without this call, the weights are those given to preprocess. */
bool dataset_select(Dataset *dataset, const char *const *ids, const int *weights, int count, Error *err);

/* Reads every frame, which otherwise is checked when it is first used. */
bool dataset_verify(const Dataset *dataset, Error *err);

typedef struct Corpus {
    const char *id;
    bool validation;
    int weight; /* 0 when it is not trained on */
    int64_t pairs, tokens;
    Frame *frames;
    size_t frame_count;
    unsigned spared; /* a bit for each Augmentation that it does not get */
} Corpus;

const Corpus *dataset_corpora(const Dataset *dataset, int *count);
/* Sets `spared` of one of those. */
void dataset_spare(Dataset *dataset, int corpus, unsigned augmentations);
const Manifest *dataset_manifest(const Dataset *dataset);
