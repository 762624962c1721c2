/* What the files that open a checkpoint share. */
#pragma once

#include "models/formats/checkpoint/tensor_list.h"
#include "models/formats/torch/safetensors.h"
#include "models/formats/torch/torch_file.h"

struct Checkpoint {
    CheckpointHeader header;
    TorchFile file;
    Safetensors siblings;
    Codec *codec;
    TensorList layout;
    int *index_of; /* for each tensor of the layout, its index in the header */
    TensorInfo *tensors;
    StoredTensor (*stored)[PART_COUNT]; /* for each tensor of the header */
    Buffer data_position;
    Error obstacle; /* why training cannot go on from this file's state; no message if it can */
};

/* Lists the tensors and checks them against the architecture, whose biases it settles. */
bool read_weights(Checkpoint *checkpoint, Error *err);
/* The step, Adam's moments, the raw weights and the run's record. `additions` is ferry's part, or NULL. */
bool read_training_state(Checkpoint *checkpoint, const Value *additions, Error *err);

/* Whether `stored` can be the values of this tensor. */
bool stored_matches(const StoredTensor *stored, const TensorInfo *info);
