/* Small matrix products within one block, in float32.
 *
 * A block of four warps computes a tile of 32 rows by 64 columns at a time, from 32 terms of each sum at a time, which
 * it keeps in shared memory. A warp has a quarter of the tile, and idles if that lies outside the result; a thread has
 * 4 by 4. */
#pragma once

#include "core/cuda/reduce.cuh"

static constexpr int TILE_THREADS = 128, TILE_ROWS = 32, TILE_COLUMNS = 64, TILE_DEPTH = 32;

/* One operand's part in a tile: WIDTH rows or columns, term by term. */
template <int WIDTH> struct alignas(16) Panel {
    float values[TILE_DEPTH][WIDTH];

    /* The quads of a term are swizzled, so that writing across the terms has no bank conflicts. */
    __device__ float *at(int term, int index)
    {
        return &values[term][index ^ (term & 28)];
    }
};

struct Panels {
    Panel<TILE_ROWS> left;
    Panel<TILE_COLUMNS> right;
};

/* A thread's share of a panel on its way from memory, where the terms of a sum lie either along a row or down a
 * column. */
template <int WIDTH, bool TERMS_ALONG_ROWS> struct PanelShare {
    static constexpr int QUADS = WIDTH * TILE_DEPTH / 4 / TILE_THREADS;
    static constexpr int QUADS_IN_ROW = (TERMS_ALONG_ROWS ? TILE_DEPTH : WIDTH) / 4;
    uint4 fetched[QUADS];

    DEVICE int row_of(int quad)
    {
        return (quad * TILE_THREADS + threadIdx.x) / QUADS_IN_ROW;
    }

    DEVICE int column()
    {
        return threadIdx.x % QUADS_IN_ROW * 4;
    }

    __device__ PanelShare(const Matrix &matrix, int first, int first_term)
    {
        UNROLL
        for (int quad = 0; quad < QUADS; quad++)
            fetched[quad] = TERMS_ALONG_ROWS ? fetch(matrix, first + row_of(quad), first_term + column())
                                             : fetch(matrix, first_term + row_of(quad), first + column());
    }

    __device__ void write(Panel<WIDTH> &panel, DataType type) const
    {
        UNROLL
        for (int quad = 0; quad < QUADS; quad++) {
            const Quad x = widen(fetched[quad], type);
            if (TERMS_ALONG_ROWS)
                EACH_OF_QUAD (i)
                    *panel.at(column() + i, row_of(quad)) = x.at[i];
            else
                *reinterpret_cast<float4 *>(panel.at(row_of(quad), column())) =
                    float4{x.at[0], x.at[1], x.at[2], x.at[3]};
        }
    }
};

DEVICE Quad quad_at(const float *aligned)
{
    const float4 x = *reinterpret_cast<const float4 *>(aligned);
    return {{x.x, x.y, x.z, x.w}};
}

/* The panels hold zeros past the last term, so `terms` may be rounded up. */
DEVICE void add_panel_product(Panels &panels, int terms, int row, int column, Quad sums[4])
{
    for (int first = 0; first < terms; first += 4) {
        EACH_OF_QUAD (term) {
            const Quad left = quad_at(panels.left.at(first + term, row));
            const Quad right = quad_at(panels.right.at(first + term, column));
            EACH_OF_QUAD (i)
                sums[i] = sums[i] + splat(left.at[i]) * right;
        }
    }
}

enum Orientation { AS_STORED, TRANSPOSED };

/* result = left * right, or is added to. The whole block must call it. It begins with no barrier, and ends with none.
 */
template <Orientation LEFT, Orientation RIGHT>
DEVICE void block_multiply(Panels &panels, Matrix result, Matrix left, Matrix right, bool accumulate)
{
    const int terms = LEFT == TRANSPOSED ? left.rows : left.columns;
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int row = warp % 2 * 16 + lane / 8 * 4, column = warp / 2 * 32 + lane % 8 * 4;
    for (int top = 0; top < result.rows; top += TILE_ROWS) {
        for (int edge = 0; edge < result.columns; edge += TILE_COLUMNS) {
            const bool inside = top + row < result.rows && edge + column < result.columns;
            Quad sums[4] = {};
            for (int term = 0; term < terms; term += TILE_DEPTH) {
                const PanelShare<TILE_ROWS, LEFT == AS_STORED> left_share(left, top, term);
                const PanelShare<TILE_COLUMNS, RIGHT == TRANSPOSED> right_share(right, edge, term);
                __syncthreads();
                left_share.write(panels.left, left.type);
                right_share.write(panels.right, right.type);
                __syncthreads();
                if (inside)
                    add_panel_product(panels, MIN(terms - term, TILE_DEPTH), row, column, sums);
            }
            if (inside)
                EACH_OF_QUAD (i)
                    put(result, top + row + i, edge + column, sums[i], accumulate);
        }
    }
}
