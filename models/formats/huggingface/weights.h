/* The weights of a `transformers` folder: safetensors or pickles, in one file or in shards that an index lists. */
#pragma once

#include "models/formats/torch/safetensors.h"
#include "models/formats/torch/torch_file.h"

#define HF_SAFETENSORS "model.safetensors"
#define HF_PICKLE "pytorch_model.bin"
#define HF_NO_WEIGHTS "has neither " HF_SAFETENSORS " nor " HF_PICKLE ", whole or in shards"

/* The files that hold or index the weights, in the order in which `transformers` looks for them. Ends with NULL. */
extern const char *const hf_weights_names[];

/* The first of those that the folder has, or NULL. */
const char *hf_weights_find(const char *folder);
/* The names of the files with the tensors: `name` itself, or the shards that it lists. NULL on failure. */
Vocab *hf_weights_list(const char *folder, const char *name, Error *err);

typedef struct HfWeights {
    char *path; /* of the one file, or of the index */
    TensorTable tensors;
    uint64_t identity; /* a hash of a sample */
    int shard_count;
    struct HfShard *shards;
} HfWeights;

/* Opens into a zeroed `weights`, and reads no tensor whole. Call hf_weights_close either way. */
bool hf_weights_open(HfWeights *weights, const char *folder, Error *err);
void hf_weights_close(HfWeights *weights);
