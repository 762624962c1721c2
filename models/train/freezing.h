/* Parts of a model that training leaves as they are, as OpenNMT-py divides them. */
#pragma once

#include "tokenizers/batch.h"

#include <stdbool.h>

typedef struct Frozen {
    bool layers[SIDE_COUNT];     /* a stack, without its embeddings */
    bool embeddings[SIDE_COUNT]; /* and all that shares the table */
} Frozen;

struct Optimizer;

/* Marks the parameters, and clears any moments that would go on moving them. */
void freeze(struct Optimizer *optimizer, const Frozen *frozen);
/* Before each update. Without a gradient or moments, neither optimiser changes a value. */
void discard_frozen_gradients(const struct Optimizer *optimizer);
