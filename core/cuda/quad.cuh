/* Vectorised access to matrices. A quad is four consecutive elements of a row, as floats.
 *
 * An aligned quad is one memory access; at a row's end, or in an odd layout, it is up to four. The element type is
 * tested at run time: that branch never diverges and the kernels are memory-bound, so one kernel serves every type. */
#pragma once

#include "core/cuda/gpu.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <float.h>
#include <math.h>

#define DEVICE static __device__ __forceinline__
#ifdef __CUDACC__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif
#define EACH_OF_QUAD(i)                                                                                                \
    UNROLL                                                                                                             \
    for (int i = 0; i < 4; i++) /* NOLINT(bugprone-macro-parentheses): a declaration */

struct Quad {
    float at[4];
};

DEVICE float widen_one(unsigned short bits, DataType type)
{
    return type == TYPE_F16 ? __half2float(__ushort_as_half(bits)) : __uint_as_float((unsigned)bits << 16);
}

DEVICE unsigned narrow_one(float value, DataType type)
{
    return type == TYPE_F16 ? __half_as_ushort(__float2half_rn(value))
                            : __bfloat16_as_ushort(__float2bfloat16_rn(value));
}

template <typename Element> DEVICE Element *address(const Matrix &matrix, int row, int column)
{
    return static_cast<Element *>(matrix.data) + (ptrdiff_t)row * matrix.stride + column;
}

template <typename Element> DEVICE bool is_whole_quad(const Element *at, int left)
{
    return left >= 4 && (uintptr_t)at % (4 * sizeof *at) == 0;
}

/* A quad's bits, zero outside the matrix. A thread waits for them only in `widen`, so it can fetch several at once. */
DEVICE uint4 fetch(const Matrix &matrix, int row, int column)
{
    const int left = row < matrix.rows ? matrix.columns - column : 0;
    unsigned parts[4];
    if (matrix.type == TYPE_F32) {
        const unsigned *at = address<unsigned>(matrix, row, column);
        if (is_whole_quad(at, left))
            return *reinterpret_cast<const uint4 *>(at);
        EACH_OF_QUAD (i)
            parts[i] = i < left ? at[i] : 0;
        return {parts[0], parts[1], parts[2], parts[3]};
    }
    const unsigned short *at = address<unsigned short>(matrix, row, column);
    if (is_whole_quad(at, left)) {
        const uint2 pairs = *reinterpret_cast<const uint2 *>(at);
        return {pairs.x, pairs.y, 0, 0};
    }
    EACH_OF_QUAD (i)
        parts[i] = i < left ? at[i] : 0;
    return {parts[0] | parts[1] << 16, parts[2] | parts[3] << 16, 0, 0};
}

DEVICE Quad widen(uint4 bits, DataType type)
{
    if (type == TYPE_F32)
        return {{__uint_as_float(bits.x), __uint_as_float(bits.y), __uint_as_float(bits.z), __uint_as_float(bits.w)}};
    return {{widen_one(bits.x, type), widen_one(bits.x >> 16, type), widen_one(bits.y, type),
             widen_one(bits.y >> 16, type)}};
}

DEVICE Quad load(const Matrix &matrix, int row, int column)
{
    return widen(fetch(matrix, row, column), matrix.type);
}

/* Leaves out what lies outside the matrix. */
DEVICE void store(const Matrix &matrix, int row, int column, Quad quad)
{
    const int left = row < matrix.rows ? matrix.columns - column : 0;
    if (matrix.type == TYPE_F32) {
        float *at = address<float>(matrix, row, column);
        if (is_whole_quad(at, left))
            *reinterpret_cast<float4 *>(at) = float4{quad.at[0], quad.at[1], quad.at[2], quad.at[3]};
        else
            EACH_OF_QUAD (i)
                if (i < left)
                    at[i] = quad.at[i];
        return;
    }
    unsigned parts[4];
    EACH_OF_QUAD (i)
        parts[i] = narrow_one(quad.at[i], matrix.type);
    unsigned short *at = address<unsigned short>(matrix, row, column);
    if (is_whole_quad(at, left))
        *reinterpret_cast<uint2 *>(at) = uint2{parts[0] | parts[1] << 16, parts[2] | parts[3] << 16};
    else
        EACH_OF_QUAD (i)
            if (i < left)
                at[i] = parts[i];
}

DEVICE Quad operator+(Quad a, Quad b)
{
    EACH_OF_QUAD (i)
        a.at[i] += b.at[i];
    return a;
}

DEVICE Quad operator*(Quad a, Quad b)
{
    EACH_OF_QUAD (i)
        a.at[i] *= b.at[i];
    return a;
}

DEVICE Quad splat(float value)
{
    return {{value, value, value, value}};
}

/* Linear interpolation: `from`, moved by `share` of the way to `to`. */
DEVICE Quad toward(Quad from, Quad to, float share)
{
    return from + (to + from * splat(-1)) * splat(share);
}

DEVICE float sum_of(Quad quad)
{
    return (quad.at[0] + quad.at[1]) + (quad.at[2] + quad.at[3]);
}

DEVICE float max_of(Quad quad)
{
    return fmaxf(fmaxf(quad.at[0], quad.at[1]), fmaxf(quad.at[2], quad.at[3]));
}

/* The first `count` values, and then `fill`. */
DEVICE Quad first_of(Quad quad, int count, float fill)
{
    EACH_OF_QUAD (i)
        quad.at[i] = i < count ? quad.at[i] : fill;
    return quad;
}

DEVICE void put(const Matrix &matrix, int row, int column, Quad quad, bool accumulate)
{
    store(matrix, row, column, accumulate ? quad + load(matrix, row, column) : quad);
}

/* An array as a matrix of one row. */
DEVICE Matrix as_row(const float *values, int count)
{
    return {const_cast<float *>(values), 1, count, count, TYPE_F32};
}

DEVICE Matrix window(Matrix matrix, int first_row, int rows, int first_column, int columns)
{
    void *corner = matrix.type == TYPE_F32 ? (void *)address<float>(matrix, first_row, first_column)
                                           : (void *)address<unsigned short>(matrix, first_row, first_column);
    return {corner, rows, columns, matrix.stride, matrix.type};
}

/* What dropout multiplies four features of a row by. */
DEVICE Quad drop_factors(const Dropout &dropout, int row, int first_feature)
{
    if (!dropout.threshold)
        return splat(1);
    uint32_t key = dropout.key ^ dropout.row_keys[row];
    DROPOUT_HASH(key);
    Quad factors;
    EACH_OF_QUAD (i) {
        uint32_t bits = key + first_feature + i;
        factors.at[i] = DROPOUT_HASH(bits) >= dropout.threshold ? dropout.scale : 0;
    }
    return factors;
}

/* Elementwise kernels have a thread for each quad. They take a QuadGrid first, and begin with find_quad. */
struct QuadGrid {
    unsigned quads, quads_in_row;
};

static constexpr int QUAD_THREADS = 256;

DEVICE bool find_quad(QuadGrid shape, int &row, int &column)
{
    const unsigned index = blockIdx.x * QUAD_THREADS + threadIdx.x;
    row = index / shape.quads_in_row;
    column = index % shape.quads_in_row * 4;
    return index < shape.quads;
}

template <typename Kernel, typename... Arguments>
void launch_by_quads(Gpu *gpu, Kernel kernel, int rows, int columns, const Arguments &...arguments)
{
    const size_t quads_in_row = DIVIDE_UP(columns, 4), quads = rows * quads_in_row;
    if (quads > INT32_MAX)
        gpu_fail(gpu, "a matrix of %d by %d is too large for a GPU; lower -batch_size", rows, columns);
    launch(gpu, kernel, DIVIDE_UP(quads, QUAD_THREADS), QUAD_THREADS, QuadGrid{(unsigned)quads, (unsigned)quads_in_row},
           arguments...);
}
