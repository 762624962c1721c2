/* Data parallelism over a CPU's threads in inference. Each thread takes a part of the batch through the whole model, so
 * the threads synchronise once a step rather than after every kernel. A batch too small for that stays whole, and its
 * kernels use all threads. The parts follow the threads' speeds, and so vary; a row's result does not depend on them.
 */
#pragma once

#include "core/compute/pass.h"

typedef struct BatchSplit {
    struct SplitThread *threads;
    int count;
    int min_rows;  /* that are worth a thread */
    bool can_idle; /* the kernels are too small to parallelise, so splitting pays even if some threads get nothing */
} BatchSplit;

/* `weight_bytes` is how much every part reads. */
BatchSplit batch_split_create(Device *device, DataType precision, size_t weight_bytes);
void batch_split_free(BatchSplit *split);

/* Handles items first to end - 1, in a pass that has begun. Other parts run at the same time. */
typedef void PartFunction(Pass *p, const void *context, int first, int end);

/* Runs `count` items, and finishes `whole`, a pass on the device itself. With `offsets`, item i has rows offsets[i] to
 * offsets[i + 1] - 1, and otherwise one row. */
bool batch_split_run(BatchSplit *split, Pass *whole, int count, const int32_t *offsets, PartFunction *function,
                     const void *context, Error *err);
