/* Files of named tensors. Among them are the weights that OpenNMT-py 3.x can keep beside MODEL.pt: MODEL.safetensors,
 * or shards MODEL.*.safetensors. */
#pragma once

#include "models/formats/torch/stored.h"

typedef struct Safetensors {
    InputFile *files;
    size_t file_count;
    uint64_t identity; /* a hash of a sample */
} Safetensors;

/* Opens into a zeroed `weights`, and lists the tensors. Call safetensors_close either way. */
bool safetensors_open_beside(Safetensors *weights, const char *checkpoint_path, TensorTable *tensors, Error *err);
/* The same for one file. */
bool safetensors_open(Safetensors *weights, const char *path, TensorTable *tensors, Error *err);
void safetensors_close(Safetensors *weights);
