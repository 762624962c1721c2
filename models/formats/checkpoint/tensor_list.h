/* The tensors that OpenNMT-py 3.5 has for an architecture, in its order, which its Adam state follows. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"

#define GENERATOR_PREFIX "generator."

typedef struct TensorList {
    TensorInfo *tensors; /* a tie points at the first tensor of its group */
    int count;
    size_t capacity;
    Vocab *names; /* a name's id is its tensor's index */
} TensorList;

/* For a configuration that passed model_spec_check. */
TensorList tensor_list_create(const ModelSpec *config, const Codec *codec);
/* Harmless on a zeroed list. */
void tensor_list_free(TensorList *list);

/* Whether the optimiser has state for it. */
static inline bool tensor_is_parameter(const TensorInfo *info)
{
    return info->tied_to < 0 && !info->constant;
}
