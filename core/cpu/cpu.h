/* What the CPU kernels get from their device: parallel loops and scratch memory. */
#pragma once

#include "core/base/memory.h"
#include "core/compute/kernels.h"
#include "core/cpu/isa.h"

/* Handles items first to end - 1. `scratch` is this thread's, aligned to a cache line, with arbitrary contents. */
typedef void RangeFunction(const void *args, int first, int end, void *scratch);

/* Runs `count` items on all threads, in ranges of `grain` that start at its multiples. If the scratch memory cannot be
 * allocated, nothing runs and the next wait fails. */
void cpu_parallel(Device *device, int count, int grain, size_t scratch_bytes, RangeFunction *function,
                  const void *args);
/* The same for rows of `width` elements, in ranges large enough to be worth a task. */
void cpu_parallel_rows(Device *device, int rows, int width, RangeFunction *function, const void *args);

/* Memory shared by all threads of one kernel call. On failure it is NULL, and no range runs until a wait has reported
 * that. */
void *cpu_shared_scratch(Device *device, size_t bytes);
/* A second such buffer, for a converted copy of the call's input. */
void *cpu_input_scratch(Device *device, size_t bytes);
int cpu_threads(const Device *device);
/* Whether OpenBLAS does this device's products of that type in training. */
bool cpu_uses_openblas(const Device *device, DataType type);
