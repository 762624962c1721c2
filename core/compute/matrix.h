/* Element types, and the strided 2-D view of device memory that kernels take: tokens by features, with no padding. */
#pragma once

#include <stddef.h>

/* Only weights that are not trained can be int8. Their inputs and outputs are then float32. */
typedef enum DataType { TYPE_F32, TYPE_BF16, TYPE_F16, TYPE_INT8 } DataType;

typedef struct Matrix {
    void *data; /* NULL where a matrix is optional and absent */
    int rows, columns;
    int stride; /* elements from one row to the next */
    DataType type;
} Matrix;

static inline const char *type_name(DataType type)
{
    return type == TYPE_F32 ? "fp32" : type == TYPE_BF16 ? "bf16" : type == TYPE_F16 ? "fp16" : "int8";
}

static inline size_t type_size(DataType type)
{
    return type == TYPE_F32 ? 4 : 2;
}

static inline Matrix matrix_dense(void *data, int rows, int columns, DataType type)
{
    return (Matrix){data, rows, columns, columns, type};
}

/* Up to the end of the last row's stride. */
static inline size_t matrix_bytes(Matrix matrix)
{
    return (size_t)matrix.rows * matrix.stride * type_size(matrix.type);
}

static inline void *matrix_at(Matrix matrix, int row, int column)
{
    return (char *)matrix.data + ((size_t)row * matrix.stride + column) * type_size(matrix.type);
}

static inline Matrix matrix_rows(Matrix matrix, int first, int count)
{
    return (Matrix){matrix_at(matrix, first, 0), count, matrix.columns, matrix.stride, matrix.type};
}

static inline Matrix matrix_columns(Matrix matrix, int first, int count)
{
    return (Matrix){matrix_at(matrix, 0, first), matrix.rows, count, matrix.stride, matrix.type};
}
