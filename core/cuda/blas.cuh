/* Matrix products through cuBLASLt, in ferry's row-major terms. */
#pragma once

#include "core/cuda/gpu.cuh"

/* result = left * right + bias + addend, summed in float32. The operands share a type; the result has it too, or is
 * float32. */
struct Product {
    Matrix left, right, result;
    bool left_transposed, right_transposed;
    /* Both are optional, and for a float32 result only. The addend is float32, and may be the result. */
    Matrix addend;
    const float *bias;
};

int blas_version();
/* Call blas_close even if this fails. */
bool blas_open(Gpu *gpu, int capability);
void blas_close(Gpu *gpu);

/* The rows of `left` as it is stored are tokens, and vary from call to call. Returns false, having done nothing, if
 * cuBLAS cannot add the bias to such a product. */
bool blas_multiply(Gpu *gpu, const Product &product);
