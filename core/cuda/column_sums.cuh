/* Adds the sums of a matrix's columns to vectors: the gradients of biases and gains.
 *
 * A block takes a band of 128 columns and some of the rows. The last block of each band adds up the partial sums. */
#pragma once

#include "core/cuda/reduce.cuh"

static constexpr int BAND_COLUMNS = 4 * WARP, BAND_WARPS = 8;

/* Over the warps of a block, lane by lane. Only the first warp gets the result. */
DEVICE Quad sum_down_warps(Quad own)
{
    __shared__ Quad by_thread[BAND_WARPS * WARP];
    __syncthreads();
    by_thread[threadIdx.x] = own;
    __syncthreads();
    for (int warp = 1; warp < BAND_WARPS && threadIdx.x < WARP; warp++)
        own = own + by_thread[warp * WARP + threadIdx.x];
    return own;
}

/* Terms has `float *results[COUNT]`, which may be NULL, and a `fetch_terms(row, column)` whose result `add_terms` adds
 * to COUNT quads. `partials` is [gridDim.y, COUNT, bands * WARP]. */
template <typename Terms>
static __global__ void column_sums_kernel(Terms terms, int rows, int columns, float4 *partials, unsigned *arrivals)
{
    const int warp = threadIdx.x / WARP, quad = blockIdx.x * WARP + threadIdx.x % WARP, step = gridDim.y * BAND_WARPS;
    const auto partial_of = [&](int block, int sum) {
        return partials + ((size_t)block * Terms::COUNT + sum) * gridDim.x * WARP + quad;
    };
    Quad sums[Terms::COUNT] = {};
    for (int row = blockIdx.y * BAND_WARPS + warp; row < rows; row += 4 * step) {
        typename Terms::Fetched fetched[4];
        EACH_OF_QUAD (i)
            fetched[i] = terms.fetch_terms(row + i * step, 4 * quad);
        EACH_OF_QUAD (i)
            terms.add_terms(fetched[i], sums);
    }
    UNROLL
    for (int s = 0; s < Terms::COUNT; s++) {
        const Quad sum = sum_down_warps(sums[s]);
        if (warp == 0)
            *partial_of(blockIdx.y, s) = float4{sum.at[0], sum.at[1], sum.at[2], sum.at[3]};
    }
    if (gridDim.y > 1 && !is_last_block(arrivals + blockIdx.x, gridDim.y))
        return;
    UNROLL
    for (int s = 0; s < Terms::COUNT; s++) {
        Quad sum = {};
        for (int block = warp; block < (int)gridDim.y; block += BAND_WARPS) {
            const float4 partial = __ldcg(partial_of(block, s));
            sum = sum + Quad{{partial.x, partial.y, partial.z, partial.w}};
        }
        sum = sum_down_warps(sum);
        if (warp == 0 && terms.results[s])
            put(as_row(terms.results[s], columns), 0, 4 * quad, sum, true);
    }
}

template <typename Terms> void add_column_sums(Gpu *gpu, const Terms &terms, int rows, int columns)
{
    const int bands = DIVIDE_UP(columns, BAND_COLUMNS);
    const int blocks = MAX(MIN(MIN(DIVIDE_UP(rows, 4 * BAND_WARPS), 64), 2 * ARRIVAL_COUNTERS / bands), 1);
    void *partials = gpu_scratch(gpu, SCRATCH_WORK, sizeof(float4) * blocks * Terms::COUNT * bands * WARP);
    launch(gpu, column_sums_kernel<Terms>, dim3(bands, blocks), BAND_WARPS * WARP, terms, rows, columns,
           static_cast<float4 *>(partials), gpu->arrivals);
}

/* The elements of one matrix. */
struct PlainTerms {
    static constexpr int COUNT = 1;
    using Fetched = uint4;
    float *results[COUNT];
    Matrix matrix;

    __device__ Fetched fetch_terms(int row, int column) const
    {
        return fetch(matrix, row, column);
    }

    __device__ void add_terms(Fetched fetched, Quad *sums) const
    {
        sums[0] = sums[0] + widen(fetched, matrix.type);
    }
};
