#include "core/cpu/sparse.h"

#include "core/cpu/gemm.h"

#include <string.h>

/* Lists are made a mask at a time. A loop for each vector would mispredict its end as often as it found a word. */
enum { MASK_WORDS = 64, MAX_MASKS = MAX_SPARSE_WORDS / MASK_WORDS, CACHE_LINE = 64 };

typedef uint32_t __attribute__((may_alias)) WordBits;

static ALWAYS_INLINE unsigned true_lanes(IVec comparison)
{
    return vec_above(vec_where(comparison, vec_splat(1)), (Vec){0});
}

/* A bit for each of the words from `first` that is not zero in some row. All differences from zero are put in `seen`.
 */
static ALWAYS_INLINE uint64_t nonzero_mask(Matrix tile, int first, uint32_t zero, UVec *seen)
{
    uint64_t mask = 0;
    for (int at = first; at < MIN(first + MASK_WORDS, tile.columns); at += LANES) {
        const int left = tile.columns - at;
        UVec any = {0};
        for (size_t r = 0; r < (size_t)tile.rows; r++)
            any |= (UVec)vec_load((const float *)tile.data + r * tile.stride + at, left) ^ zero;
        any &= (UVec)(LANE_INDEX < left);
        *seen |= any;
        mask |= (uint64_t)true_lanes(any != 0) << (at - first);
    }
    return mask;
}

static ALWAYS_INLINE int append_words(uint16_t *words, int count, uint64_t mask, int first)
{
    for (; mask; mask &= mask - 1)
        words[count++] = (uint16_t)(first + __builtin_ctzll(mask));
    return count;
}

bool ISA_NAME(find_nonzero_words)(NonzeroWords *found, Matrix input, int tile_rows, WordFormat format)
{
    const int depth = input.columns, masks = DIVIDE_UP(depth, MASK_WORDS);
    found->tiles = DIVIDE_UP(input.rows, tile_rows);
    if (found->tiles > MAX_SPARSE_TILES || masks > MAX_MASKS)
        return false;
    uint64_t in_any[MAX_MASKS];
    memset(in_any, 0, masks * sizeof *in_any);
    int count = found->starts[0] = 0;
    for (int t = 0; t < found->tiles; t++) {
        const Matrix tile = matrix_rows(input, t * tile_rows, MIN(tile_rows, input.rows - t * tile_rows));
        if (count + 2 * depth > MAX_SPARSE_WORDS || (count + depth) * tile_rows > MAX_SPARSE_INPUTS)
            return false;
        for (int m = 0; m < masks; m++) {
            UVec seen = {0};
            const uint64_t mask = nonzero_mask(tile, m * MASK_WORDS, format.zero, &seen);
            if (true_lanes((seen & format.signs) != 0))
                return false;
            in_any[m] |= mask;
            count = append_words(found->words, count, mask, m * MASK_WORDS);
        }
        if (count > (t + 1) * depth * 2 / 3)
            return false;
        found->starts[t + 1] = count;
        for (int r = 0; r < tile.rows; r++) {
            const WordBits *row = matrix_at(tile, r, 0);
            for (size_t i = found->starts[t]; i < (size_t)count; i++)
                found->inputs[i * tile_rows + r].bytes = (int32_t)(row[found->words[i]] ^ format.zero);
        }
    }
    for (int m = 0; m < masks; m++)
        count = append_words(found->words, count, in_any[m], m * MASK_WORDS);
    found->starts[found->tiles + 1] = count;
    return true;
}

/* The float32 product */

static ALWAYS_INLINE void multiply_tile(Matrix sums, const Word *panel, int depth, const float *bias,
                                        const NonzeroWords *found, int tile, WordCursor *ahead, int rows)
{
    Vec tile_sums[TILE_ROWS][TILE_VECTORS];
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            tile_sums[r][v] = bias ? vec_load(bias + v * LANES, LANES) : (Vec){0};
    }
    const Word *next_panel = panel + (size_t)depth * PANEL;
    for (int i = found->starts[tile]; i < found->starts[tile + 1]; i++) {
        const size_t word = found->words[i];
        const Word *wanted = next_panel + cursor_next(ahead) * PANEL;
        Vec right[TILE_VECTORS];
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++) {
            if (v * sizeof(Vec) % CACHE_LINE == 0)
                __builtin_prefetch(wanted + v * LANES, 0, 2);
            right[v] = vec_load(panel + word * PANEL + v * LANES, LANES);
        }
        UNROLL
        for (size_t r = 0; r < (size_t)rows; r++) {
            const float input = found->inputs[i * TILE_ROWS + r].value;
            UNROLL
            for (int v = 0; v < TILE_VECTORS; v++)
                tile_sums[r][v] = vec_fma_scalar(input, right[v], tile_sums[r][v]);
        }
    }
    float *output = matrix_at(sums, tile * TILE_ROWS, 0);
    UNROLL
    for (size_t r = 0; r < (size_t)rows; r++) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            vec_store(output + r * sums.stride + v * LANES, tile_sums[r][v], LANES);
    }
}

bool ISA_NAME(multiply_sparse)(Matrix sums, Matrix left, const Weights *weights, int first_column, const float *bias,
                               NonzeroWords *scratch)
{
    const Panels right = weights_panels(weights, false);
    if (left.type != TYPE_F32 || right.type != TYPE_F32 || sums.columns % PANEL != 0 ||
        !ISA_NAME(find_nonzero_words)(scratch, left, TILE_ROWS, (WordFormat){0, 1U << 31}))
        return false;
    for (int at = 0; at < sums.columns; at += PANEL) {
        const Matrix strip = matrix_columns(sums, at, PANEL);
        const Word *panel = panel_at(right, first_column + at);
        const float *start = bias ? bias + first_column + at : NULL;
        WordCursor ahead = cursor_over_union(scratch);
        for (int tile = 0; tile < scratch->tiles; tile++) {
            UNROLL
            for (int rows = 1; rows <= TILE_ROWS; rows++)
                if (rows == MIN((int)TILE_ROWS, sums.rows - tile * TILE_ROWS))
                    multiply_tile(strip, panel, right.depth, start, scratch, tile, &ahead, rows);
        }
    }
    return true;
}
