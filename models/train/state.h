/* The training state: model, optimiser and data position. It is loaded from and saved to checkpoints. */
#pragma once

#include "models/train/optimizer.h"
#include "models/train/resume.h"

typedef struct TrainState {
    Model *model;
    SearchDefaults search;
    bool pretrained; /* as in ModelHeader */
    Optimizer optimizer;
    RunRecord run; /* its position and validations are the two below */
    Buffer data_position;
    Validation *validations;
    size_t validation_capacity;
} TrainState;

/* The random streams derived from a run's seed. */
enum { STREAM_WEIGHTS, STREAM_BATCHES, STREAM_DROPOUT };

/* Two steps, of which the first needs no device memory. On failure too, the state is for state_free. It keeps nothing
 * of the origin's checkpoint. */
bool state_declare(TrainState *state, const TrainConfig *config, const Codec *codec, const StartPoint *origin,
                   Error *err);
bool state_load(TrainState *state, const TrainConfig *config, const StartPoint *origin, Device *device, Error *err);
/* The part of state_load that fills nothing in. */
bool state_allocate(TrainState *state, const TrainConfig *config, Device *device, Error *err);
void state_free(TrainState *state);

void state_add_validation(TrainState *state, Validation validation);
/* About the size of its checkpoint. */
uint64_t state_bytes(const TrainState *state, bool averaged);
void state_save(TrainState *state, const Codec *codec, CheckpointStore *store);
