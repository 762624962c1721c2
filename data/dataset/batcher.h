/* The data loader: an endless, seeded sequence of training batches, and the validation set in order. */
#pragma once

#include "data/dataset/augment_config.h"
#include "data/dataset/batch_config.h"
#include "data/dataset/dataset.h"
#include "tokenizers/codec.h"

typedef struct Batcher Batcher;

typedef enum BatchStatus { BATCH_FAILED, BATCH_END, BATCH_READ } BatchStatus;

/* Ids are those of `codec`, which need not be the data set's own; both must outlive the batcher. `position` is empty,
 * or from batcher_position on the same data, seed and augmentation, at any batch size. `augment` is optional. A thread
 * reads ahead. */
Batcher *batcher_open_training(const Dataset *dataset, const Codec *codec, const BatchConfig *config,
                               const AugmentConfig *augment, uint64_t seed, Span position, Error *err);
/* One pass. Pairs with an empty source are left out. */
Batcher *batcher_open_validation(const Dataset *dataset, const Codec *codec, const BatchConfig *config, Error *err);
void batcher_close(Batcher *batcher);

/* The batch lasts until the next call. */
BatchStatus batcher_next(Batcher *batcher, Batch *batch, Error *err);
/* Appends the position after the last batch returned, for resuming. */
void batcher_position(const Batcher *batcher, Buffer *position);
