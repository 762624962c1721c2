/* GEMM: the matrix multiplication under every linear kernel.
 *
 * The depth, which is the dimension summed over, is counted in 32-bit words: a word is one float32, or two bfloat16
 * that are neighbours in depth. The right-hand matrix is packed into panels of PANEL columns, each [depth][PANEL]
 * words. A tile of TILE_ROWS by PANEL sums stays in registers while, for each word of depth, one row of the panel is
 * loaded and a word from each left-hand row is broadcast against it. That is 24 of 32 registers, or 12 of AVX2's 16.
 *
 * Every sum runs through the depth in order, in one SIMD lane. So the result does not depend on how the work is cut
 * into tiles, blocks and threads. Only the weights' gradient splits the depth into separate sums, by a rule that
 * depends on the shape alone. */
#pragma once

#include "core/cpu/vec.h"

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = LANES == 16 || HAVE_NEON ? 4 : 2,
    PANEL = TILE_VECTORS * LANES,
    /* A block of sums, a chunk of its rows and a chunk of one panel fit the second-level cache together. */
    BLOCK_ROWS = 32 * TILE_ROWS,
    BLOCK_COLUMNS = 256,
    CHUNK_WORDS = 256,
};

typedef float __attribute__((may_alias)) Word;

static inline int depth_words(int depth, DataType type)
{
    return is_bf16(type) ? DIVIDE_UP(depth, 2) : depth;
}

/* The right-hand side of a product. */
typedef struct Panels {
    Word *words;
    int columns, depth; /* depth in words */
    DataType type;
} Panels;

static inline size_t panels_words(Panels panels)
{
    return (size_t)ROUND_UP(panels.columns, PANEL) * panels.depth;
}

/* The panel that starts at `column`. */
static inline Word *panel_at(Panels panels, int column)
{
    return panels.words + (size_t)column * panels.depth;
}

/* Prepared weights hold the panels of the forward product, then those of the transposed one. */
static inline Panels weights_panels(const Weights *weights, bool transposed)
{
    Panels forward = {weights->data, weights->outputs, depth_words(weights->inputs, weights->type), weights->type};
    if (!transposed)
        return forward;
    Word *words = forward.words ? forward.words + panels_words(forward) : NULL;
    return (Panels){words, weights->inputs, depth_words(weights->outputs, weights->type), weights->type};
}

/* Packs `rows`, which start at `first_row` of a matrix whose rows are the depth, into every panel. The last panel is
 * padded with zeros. */
void ISA_NAME(pack_rows)(Panels panels, Matrix rows, int first_row);
/* Packs one panel from [up to PANEL, depth], padded likewise. */
void ISA_NAME(pack_panel_transposed)(Word *panel, Matrix source, DataType type);

/* Memory that the step after a product will touch. Each tile prefetches a part of it, while the multipliers are
 * busy. */
typedef struct Prefetch {
    Matrix first, second; /* each optional */
} Prefetch;

static inline Matrix share_of_rows(Matrix optional, int share, int shares)
{
    if (!optional.data)
        return (Matrix){0};
    const int first = optional.rows * share / shares;
    return matrix_rows(optional, first, optional.rows * (share + 1) / shares - first);
}

/* sums = start + left * panel, for up to PANEL columns. */
typedef struct Strip {
    const Word *left;
    bool left_is_panel; /* [depth][PANEL], rather than [rows][row_step] */
    size_t row_step;
    const Word *panel;
    const Word *next_panel; /* to prefetch */
    Prefetch prefetch;
    int rows, columns, depth;
    DataType type;
    const float *start; /* NULL for zeros */
    float *sums;
    size_t start_stride, sums_stride;
} Strip;

void ISA_NAME(multiply_strip)(const Strip *strip);

/* Scratch memory for multiply_block, and room for its result. */
typedef struct BlockScratch {
    float sums[BLOCK_ROWS * BLOCK_COLUMNS];
    Word converted[BLOCK_ROWS * CHUNK_WORDS];
} BlockScratch;

/* sums = bias + left * right, for up to BLOCK_ROWS rows, and the columns from `first_column`, where a panel starts. The
 * matrices to prefetch have the shape of the sums. */
void ISA_NAME(multiply_block)(Matrix sums, Matrix left, Panels right, int first_column, const float *bias,
                              Prefetch prefetch, BlockScratch *scratch);

/* The rows in each block, when `rows` is cut into as few equal blocks as possible. */
static inline int block_rows(int rows)
{
    return ROUND_UP(DIVIDE_UP(rows, DIVIDE_UP(rows, BLOCK_ROWS)), TILE_ROWS);
}
