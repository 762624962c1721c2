/* The Muon optimiser: hidden matrices take the step of the `muon` kernel. Embeddings, the output layer and vectors take
 * Adam's. */
#pragma once

#include "core/compute/kernels.h"
#include "models/network/parameters.h"

typedef struct Muon Muon;

/* For an allocated set. It multiplies in bf16 if that is the precision, and else in float32. */
Muon *muon_create(const Parameters *set, DataType precision);
void muon_free(Muon *muon);

/* Takes the place of the `update` kernel for `adam`, which describes Adam's step on the set's whole blocks. A hidden
 * matrix keeps its momentum as the first moment, and also loses rate * weight_decay of itself. */
void muon_update(Muon *muon, const UpdateArgs *adam, float weight_decay);
