/* Products through OpenBLAS, on all threads. Its sums depend on the sizes of a call, so a product is cut into calls by
 * its shape alone, whatever the threads. A run is then as deterministic as with ferry's tile. */
#pragma once

#include "core/compute/device.h"
#include "core/cpu/openblas.h"

/* How a product is cut into calls: each block of the result, for each split of the depth. */
typedef struct Blocking {
    int rows, columns; /* of a block */
    int across, blocks, splits;
} Blocking;

/* A caller that makes its own tasks, and cannot split the depth, gives a depth of 0. */
Blocking openblas_blocking(int rows, int columns, int depth);

/* openblas_multiply in parallel. A small result is summed in several splits of the depth, which are added in order. */
void openblas_gemm(Device *device, const Sgemm *product);
