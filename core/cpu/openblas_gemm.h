/* Products through OpenBLAS, on all threads. Its sums depend on the sizes of a call, so a product is cut into calls by
 * its shape alone, whatever the threads. A run is then as deterministic as with ferry's tile. */
#pragma once

#include "core/compute/device.h"
#include "core/cpu/openblas.h"

/* The side of the square blocks for a result of this shape, for a caller that makes its own tasks. */
int openblas_block_side(int rows, int columns);

/* openblas_multiply in parallel. A small result is summed in several splits of the depth, which are added in order. */
void openblas_gemm(Device *device, const Sgemm *product);
