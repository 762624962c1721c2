/* Rank 0 alone reads checkpoints. It tells the other ranks where the run stands, so they need nothing but the data. */
#pragma once

#include "models/train/state.h"

/* Fails unless all ranks have the same data. Gives the others a copy of rank 0's `*codec`, to be freed. */
bool broadcast_data_state(ProcessGroup *world, const Dataset *dataset, Codec **codec, Error *err);

/* For the other ranks, these take the places of state_declare and state_load. Rank 0 calls each after its own. */
bool broadcast_run_state(TrainState *state, const TrainConfig *config, const TrainContext *context, Error *err);
bool broadcast_tensors(TrainState *state, const TrainConfig *config, const TrainContext *context, Error *err);
