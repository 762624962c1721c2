/* How much memory a run needs, checked before its first step so that it cannot run out hours later. */
#pragma once

#include "models/train/state.h"
#include "models/train/worker.h"

/* What is left for a pass once the model and its optimiser have theirs. Asked before they are allocated. */
bool budget_for_passes(const TrainConfig *config, const TrainState *state, const Device *device, size_t *budget,
                       Error *err);

/* Dry-runs the largest training and validation batches that the data can give. Says so if they will be split, and
 * fails if even one sentence does not fit. */
bool budget_try_worst_batches(Worker *worker, const TrainConfig *config, const TrainContext *context, Error *err);
