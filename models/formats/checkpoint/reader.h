/* What the files that open a checkpoint share. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/torch/safetensors.h"
#include "models/formats/torch/torch_file.h"

typedef struct Checkpoint {
    ModelFile file;
    TorchFile torch;
    Safetensors siblings;
    StoredTensor (*stored)[PART_COUNT]; /* by the index in the header */
    int *file_order;                    /* those indices in the order of the file, which its Adam state follows */
    int found_count;
    Buffer data_position;
} Checkpoint;

/* Settles the spec's biases, declares the network, and finds its tensors. */
bool read_weights(Checkpoint *checkpoint, Error *err);
/* The step, the optimiser's moments, the raw weights and the run's record. `additions` is ferry's part, or NULL. */
bool read_training_state(Checkpoint *checkpoint, const Value *additions, Error *err);
