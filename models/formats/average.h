/* Checkpoint averaging, and removing the training state from a single checkpoint. */
#pragma once

#include "core/base/error.h"

/* The mean of the weights, with all else from the first checkpoint. Of a single one, that is its release. */
bool checkpoint_average(const char *const *paths, int count, const char *output, Error *err);
