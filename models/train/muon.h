/* Muon (Jordan et al., 2024): each hidden matrix moves along its Nesterov momentum, orthogonalised by a Newton-Schulz
 * iteration. Embeddings, the output layer and vectors take Adam's step. It is made of other kernels, so every device
 * has it, and it never waits for the device. */
#pragma once

#include "core/compute/kernels.h"
#include "models/network/parameters.h"

typedef struct Muon Muon;

/* For an allocated set, which must outlive it. It multiplies in bf16 if that is the precision, and else in float32. */
Muon *muon_create(const Parameters *set, DataType precision, Error *err);
void muon_free(Muon *muon);

/* Takes the place of the `update` kernel for `adam`, which describes Adam's step on the set's whole blocks. A hidden
 * matrix keeps its momentum as the first moment, and also loses rate * weight_decay of itself. */
void muon_update(Muon *muon, const UpdateArgs *adam, float weight_decay);
