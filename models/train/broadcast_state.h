/* Only rank 0 reads checkpoints. It broadcasts the training state, so the other ranks need nothing but the data. */
#pragma once

#include "models/train/state.h"

/* Fails unless all ranks have the same data. Gives the others a copy of rank 0's `*codec`, to be freed. */
bool broadcast_data_state(ProcessGroup *world, const Dataset *dataset, Codec **codec, Error *err);

/* For the other ranks, these replace state_declare and state_load. Rank 0 calls each after its own. */
bool broadcast_run_state(TrainState *state, const TrainConfig *config, const TrainContext *context, Error *err);
bool broadcast_tensors(TrainState *state, const TrainConfig *config, const TrainContext *context, Error *err);
