/* The GEMM of gemm.h for int8 weights, in the layout of core/compute/int8.h. Here a word of depth is four bytes.
 *
 * Each input row is quantised with its own scale, which takes its largest magnitude to 127, so no row affects another.
 * The sums are exact integers, and so the same in every instruction set. They stay in registers through the whole
 * depth, and the scales, bias, ReLU and residual are applied as they are stored. */
#pragma once

#include "core/cpu/sparse.h"

void ISA_NAME(quantize_weights)(Device *device, const Weights *weights, const float *values);

/* From float32, on all threads. A row of the result is its words and then its scale, and lasts until the next call.
 * i8mm interleaves the rows in pairs, so cut the result only before an even row. */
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
    NonzeroWords *scratch; /* lets a sparse input skip its zeros */
    bool is_last;          /* the columns after it are another thread's, so it does not prefetch them */
} Int8Block;

void ISA_NAME(multiply_int8)(const Int8Block *block);
