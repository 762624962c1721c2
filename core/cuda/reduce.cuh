/* Reductions across warps, blocks and grids. The order is fixed, and nothing is added atomically, so results are
 * deterministic. */
#pragma once

#include "core/cuda/quad.cuh"

static constexpr int WARP = 32;
static constexpr unsigned ALL_LANES = 0xffffffff;

struct Add {
    template <typename T> __device__ T operator()(T a, T b) const
    {
        return a + b;
    }
};

struct Max {
    template <typename T> __device__ T operator()(T a, T b) const
    {
        return a > b ? a : b;
    }
};

/* Over each group of LANES lanes. The whole warp must call it, and every lane gets its group's result. */
template <int LANES = WARP, typename T, typename Combine> DEVICE T warp_reduce(T value, Combine combine)
{
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

/* The whole block must call it, and every thread gets the result. The number of warps is a power of two. */
template <typename T, typename Combine> DEVICE T block_reduce(T value, Combine combine)
{
    __shared__ T by_warp[WARP];
    const unsigned warps = blockDim.x / WARP;
    value = warp_reduce(value, combine);
    if (threadIdx.x % WARP == 0)
        by_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = by_warp[threadIdx.x % warps];
    __syncthreads();
    for (unsigned distance = warps / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

/* True in the last of `blocks` blocks to get here with this counter, which is then zero again. That block sees what the
 * others wrote, if it reads with __ldcg. This saves the launch of a second kernel. */
DEVICE bool is_last_block(unsigned *counter, unsigned blocks)
{
    __threadfence();
    __syncthreads();
    const bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(counter, blocks - 1) == blocks - 1);
    __threadfence();
    return last;
}

/* An online softmax: the sum of exp(x - highest) over the values seen so far. */
struct Softmax {
    float highest = -FLT_MAX, sum = 0;
};

DEVICE void softmax_add(Softmax &softmax, Quad values)
{
    const float highest = fmaxf(softmax.highest, max_of(values));
    softmax.sum *= __expf(softmax.highest - highest);
    softmax.highest = highest;
    EACH_OF_QUAD (i)
        softmax.sum += __expf(values.at[i] - highest);
}

template <int LANES = WARP> DEVICE Softmax softmax_warp_reduce(Softmax own)
{
    const float highest = warp_reduce<LANES>(own.highest, Max());
    return {highest, warp_reduce<LANES>(own.sum * __expf(own.highest - highest), Add())};
}

DEVICE Softmax softmax_block_reduce(Softmax own)
{
    const float highest = block_reduce(own.highest, Max());
    return {highest, block_reduce(own.sum * __expf(own.highest - highest), Add())};
}

DEVICE Quad probabilities(Softmax softmax, Quad values)
{
    const float share = 1 / softmax.sum;
    EACH_OF_QUAD (i)
        values.at[i] = __expf(values.at[i] - softmax.highest) * share;
    return values;
}

/* For a block that takes one row of a vocabulary's width. */
static constexpr int MAX_ROW_THREADS = 1024;

static inline int threads_for_row(int columns)
{
    int threads = WARP;
    while (threads < MAX_ROW_THREADS && threads * 64 < columns)
        threads *= 2;
    return threads;
}

/* Calls visit(column, quad) for this thread's share of a float32 row, with -infinity past its end. */
template <typename Visit> DEVICE void for_own_quads(const Matrix &matrix, int row, Visit visit)
{
    const int step = 4 * blockDim.x;
    for (int first = 4 * threadIdx.x; first < matrix.columns; first += 4 * step) {
        uint4 fetched[4];
        EACH_OF_QUAD (i)
            fetched[i] = fetch(matrix, row, first + i * step);
        EACH_OF_QUAD (i)
            if (const int column = first + i * step; column < matrix.columns)
                visit(column, first_of(widen(fetched[i], TYPE_F32), matrix.columns - column, -INFINITY));
    }
}
