/* Opens the data that train's -data names: preprocessed shards, or a data block, which is made into shards first. */
#pragma once

#include "cmd/train/settings.h"

/* Opens the data set. A data block's shards are made again only when their inputs have changed. Their text must then
 * suit `trained`, the codec of -train_from, unless that is NULL. */
Dataset *corpora_open(const TrainSettings *settings, const Arguments *arguments, const Codec *trained, Error *err);

/* Applies -data_ids. Without -data_weights each corpus keeps its own weight, or with `equal_weights` gets 1. */
bool corpora_select(const CorporaOptions *options, Dataset *dataset, bool equal_weights, Error *err);

/* Replaces `*start`, the -train_from file or NULL, by the model with the data set's vocabularies: if preprocess made
 * them from that model's, or with -update_vocab. */
bool corpora_apply_vocabs(const TrainSettings *settings, const Dataset *dataset, ModelFile **start, Error *err);
/* The codec to train with, to be freed: a copy of `trained`, or of the data set's own where that is NULL. A model
 * without tokenizers takes those of a data set that has its vocabulary, and an imported one those of any data block. */
Codec *corpora_codec(const CorporaOptions *options, const Dataset *dataset, const Codec *trained, Error *err);

/* The prefix of the shards, to be freed. A data block's go under -save_data, or else beside -save_model. */
char *corpora_prefix(const TrainSettings *settings);
