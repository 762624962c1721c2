/* Random initialisation of a new model's weights, with OpenNMT-py 1.2's distributions. */
#pragma once

#include "models/network/model.h"

/* Each tensor gets PyTorch's default; or U(-bound, bound) if `bound` is not 0; or, with `glorot`, Glorot's uniform
 * distribution if it is a matrix. */
bool model_initialize(Model *model, double bound, bool glorot, uint64_t key, Error *err);
