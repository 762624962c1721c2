/* Deals a batch out to a CPU's cores. Each takes its share through the whole model alone, so the cores meet once for a
 * step rather than after every kernel. A batch too small for that stays whole, and its kernels use all of the cores.
 * Shares follow the cores' speeds, and so differ from run to run; a row's result does not depend on its share. */
#pragma once

#include "core/compute/pass.h"

typedef struct BatchSplit {
    struct Lane *items;
    int count;
    int fewest_rows; /* that are worth a lane */
    bool can_idle;   /* the model's kernels are too small to be worth sharing */
} BatchSplit;

/* `weight_bytes` is how much every share reads. */
BatchSplit batch_split_create(Device *device, DataType precision, size_t weight_bytes);
void batch_split_free(BatchSplit *lanes);

/* Handles items first to end - 1, in a pass that has begun. Other shares run at the same time. */
typedef void Share(Pass *p, const void *context, int first, int end);

/* Runs `count` items, and finishes `whole`, a pass on the device itself. With `offsets`, item i has rows offsets[i] to
 * offsets[i + 1] - 1, and otherwise one row. */
bool batch_split_run(BatchSplit *lanes, Pass *whole, int count, const int32_t *offsets, Share *share,
                     const void *context, Error *err);
