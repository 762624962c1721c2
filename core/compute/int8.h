/* The layout of int8 weight matrices. Release files store it and every instruction set multiplies by it, so it must
 * never change.
 *
 * Each row has its own scale: the smallest that keeps within 127 every value, and also the sum of columns 2i and 2i +
 * 1. Such a pair times any two unsigned bytes then fits in 16 bits, which is how processors without VNNI add them. That
 * costs the weights under half a bit, and saves those processors a quarter of their instructions.
 *
 * A slab is a group of sixteen rows, interleaved so that each cache line holds the same four columns of them all. Zeros
 * pad the rows to a multiple of 64, and the columns to a multiple of 4. */
#pragma once

#include "core/base/memory.h"

#include <stdint.h>

enum { INT8_LIMIT = 127, SLAB_ROWS = 16, WORD_COLUMNS = 4, INT8_ROW_MULTIPLE = 64 };

typedef struct Slab {
    float scales[SLAB_ROWS];
    int32_t offsets[SLAB_ROWS]; /* -128 times the row's sum: on x86 the input has 128 added, to be unsigned */
    int8_t words[][SLAB_ROWS][WORD_COLUMNS];
} Slab;

static inline size_t slab_bytes(int columns)
{
    return sizeof(Slab) + ROUND_UP((size_t)columns, WORD_COLUMNS) * SLAB_ROWS;
}

static inline size_t int8_bytes(int rows, int columns)
{
    return ROUND_UP((size_t)rows, INT8_ROW_MULTIPLE) / SLAB_ROWS * slab_bytes(columns);
}

/* The slab that holds `row`. */
static inline Slab *slab_of(const void *matrix, int columns, int row)
{
    return (Slab *)((char *)matrix + (size_t)(row / SLAB_ROWS) * slab_bytes(columns));
}

static inline void int8_read_row(const void *matrix, int columns, int row, float *values)
{
    const Slab *slab = slab_of(matrix, columns, row);
    const float scale = slab->scales[row % SLAB_ROWS];
    for (size_t i = 0; i < (size_t)columns; i++) {
        const int8_t value = slab->words[i / WORD_COLUMNS][row % SLAB_ROWS][i % WORD_COLUMNS];
        values[i] = (float)value * scale;
    }
}
