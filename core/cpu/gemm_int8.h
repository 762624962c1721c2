/* The product of gemm.h for weights in int8, which core/compute/int8.h lays out. A word of depth is now four bytes.
 *
 * Each row of the input is quantised with a scale of its own, which takes its largest magnitude to 127, so no row
 * affects another. The sums are exact integers, and so the same in every instruction set. They run through the whole
 * depth in registers, and are scaled and finished on their way out. */
#pragma once

#include "core/cpu/vec.h"

void ISA_NAME(quantize_weights)(Device *device, const Weights *weights, const float *values);

/* From float32, on all threads. A row of the result is its words and then its scale, and lasts until the next call. */
Matrix ISA_NAME(quantize_input)(Device *device, Matrix input);

/* output = relu(input * weights' + bias) + residual, in float32, for a block of the columns. */
typedef struct Int8Block {
    Matrix input; /* quantised */
    Matrix output;
    const Weights *weights;
    int first_column;  /* where a panel starts */
    const float *bias; /* optional, as are the rest; for all of the columns */
    bool relu;
    Matrix residual;
} Int8Block;

void ISA_NAME(multiply_int8)(const Int8Block *block);
