/* OpenBLAS, which does training's float32 products on a processor for which ferry has no tuned tile.
 *
 * It runs on the calling thread only. Its sums depend on the sizes of a call, so callers cut a product into blocks by
 * openblas_block_side, whatever their threads. A run is then as deterministic as with the tile. */
#pragma once

#include "core/base/error.h"
#include "core/compute/matrix.h"

/* Loads the library on the first call, from any thread. Returns its version and its name for this processor. */
const char *openblas_load(Error *err);

/* The side of the square blocks for a result of this shape. */
int openblas_block_side(int rows, int columns);

typedef enum Transposition { TRANSPOSE_NEITHER, TRANSPOSE_LEFT, TRANSPOSE_RIGHT } Transposition;

/* sums += left * right, all float32. */
void openblas_add_product(Matrix sums, Matrix left, Matrix right, Transposition transposition);
