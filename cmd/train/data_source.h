/* Opens the data that train's -data names: preprocessed shards, or a data block, which is made into shards first. */
#pragma once

#include "cmd/options/groups/corpora.h"
#include "data/dataset/dataset.h"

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
