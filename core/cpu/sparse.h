/* Products whose input is mostly zeros. In a trained model that is so after a ReLU: 96% of t5-small's are.
 *
 * Each tile lists the words of depth in which any of its rows is not zero, and multiplies only those. A sum loses
 * nothing but zeros and keeps its order, so the result is that of the dense product, whichever rows share a tile. */
#pragma once

#include "core/cpu/vec.h"

enum { MAX_SPARSE_TILES = 96, MAX_SPARSE_WORDS = 1 << 15, MAX_SPARSE_INPUTS = 1 << 17 };

typedef struct NonzeroWords {
    int tiles;
    int starts[MAX_SPARSE_TILES + 2]; /* of each tile's list in `words`; then that of the union, and its end */
    uint16_t words[MAX_SPARSE_WORDS];
    union {
        float value;
        int32_t bytes;           /* without INPUT_SHIFT */
    } inputs[MAX_SPARSE_INPUTS]; /* [listed words, rows of a tile] */
} NonzeroWords;

/* A 32-bit word holds numbers that are not negative if its bits in `signs` are as in `zero`. */
typedef struct WordFormat {
    uint32_t zero, signs;
} WordFormat;

/* Fails, and quickly, if the input has a negative number or too few zeros for a sparse product to be faster. */
bool ISA_NAME(find_nonzero_words)(NonzeroWords *found, Matrix input, int tile_rows, WordFormat format);

/* As multiply_block, for float32 and whole panels. Returns false, having done nothing, if the input does not suit. */
bool ISA_NAME(multiply_sparse)(Matrix sums, Matrix left, const Weights *weights, int first_column, const float *bias,
                               NonzeroWords *scratch);

/* While the tiles multiply by one strip of the weights, they prefetch the next at an even pace. This walks through the
 * words that any of them needs. */
typedef struct WordCursor {
    const uint16_t *words;
    uint64_t place, step; /* with 32 bits of fraction */
} WordCursor;

static inline WordCursor cursor_over_union(const NonzeroWords *found)
{
    const int listed = found->starts[found->tiles];
    const uint64_t count = found->starts[found->tiles + 1] - listed;
    return (WordCursor){found->words + listed, 0, (count << 32) / MAX(listed, 1)};
}

/* Call it once for each word of each tile. */
static ALWAYS_INLINE size_t cursor_next(WordCursor *cursor)
{
    const size_t word = cursor->words[cursor->place >> 32];
    cursor->place += cursor->step;
    return word;
}
