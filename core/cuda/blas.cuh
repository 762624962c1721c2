/* Matrix products through cuBLASLt, in ferry's row-major terms. */
#pragma once

#include "core/cuda/gpu.cuh"

/* result = scale * left * right + bias + addend_scale * addend, summed in float32. The operands share a type; the
 * result has it too, or is float32. */
struct Product {
    Matrix left, right, result;
    bool left_transposed, right_transposed;
    Matrix addend;     /* optional; it has the result's type, and may be the result */
    const float *bias; /* optional, and for a float32 result only */
    float scale = 1, addend_scale = 1;
    int batch = 1; /* of products; each matrix of the next follows its last row */
};

int blas_version();
/* Call blas_close even if this fails. */
bool blas_open(Gpu *gpu, int capability);
void blas_close(Gpu *gpu);

/* Without a batch, the rows of `left` as it is stored are tokens, and vary from call to call. Returns false, having
 * done nothing, if cuBLAS cannot add the bias to such a product. */
bool blas_multiply(Gpu *gpu, const Product &product);
