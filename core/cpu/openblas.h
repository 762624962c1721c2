/* OpenBLAS, which does training's float32 products on a processor for which ferry has no tuned tile. It runs on the
 * calling thread only. */
#pragma once

#include "core/base/error.h"
#include "core/compute/matrix.h"

/* Loads the library on the first call, from any thread. Returns its version and its name for this processor. */
const char *openblas_load(Error *err);

/* sums = left * right, all float32. */
typedef struct Sgemm {
    Matrix sums, left, right;
    bool left_transposed, right_transposed, accumulate;
} Sgemm;

static inline int sgemm_depth(const Sgemm *product)
{
    return product->left_transposed ? product->left.rows : product->left.columns;
}

void openblas_multiply(const Sgemm *product);
void openblas_add(float *to, const float *from, int count);
