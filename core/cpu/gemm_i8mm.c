#include "core/cpu/gemm_i8mm.h"

/* Half a slab, whose sums take 24 of the 32 registers. */
enum { TILE_VECTORS = SLAB_VECTORS / 2 };

/* Exchanges the second half of `a` with the first half of `b`. */
static ALWAYS_INLINE void swap_halves(IVec *a, IVec *b)
{
    const int64x2_t first = (int64x2_t)*a, second = (int64x2_t)*b;
    *a = (IVec)vzip1q_s64(first, second);
    *b = (IVec)vzip2q_s64(first, second);
}

static ALWAYS_INLINE const int32_t *words_of(Matrix input, int row)
{
    return (const int32_t *)input.data + (size_t)row * input.stride;
}

/* The words after the last whole vector stay as they are. */
static void pair_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Matrix input = *(const Matrix *)context;
    for (int pair = first; pair < end; pair++) {
        IVec *even = matrix_at(input, 2 * pair, 0), *odd = matrix_at(input, 2 * pair + 1, 0);
        for (int i = 0; i < input.columns / LANES; i++)
            swap_halves(even + i, odd + i);
    }
}

void i8mm_pair_rows(Device *device, Matrix input)
{
    cpu_parallel_rows(device, input.rows / 2, 2 * input.columns, pair_rows, &input);
}

static ALWAYS_INLINE IVec load_weights(const Slab *slab, int word, int vector)
{
    return (IVec)vld1q_s8(slab->words[word][vector * LANES]);
}

/* Given the intrinsic, GCC 12 moves the sums from one register to another. */
static ALWAYS_INLINE IVec smmla(IVec rows, Vec columns, IVec sums)
{
    __asm__("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(rows), "w"(columns));
    return sums;
}

/* Over the input's whole vectors, for the half of the slab from vector `first`. `rows` is even, and a constant at each
 * call. Until their halves are swapped, tile[r][v] and tile[r + 1][v] each hold two columns of both rows. */
static ALWAYS_INLINE void multiply_pairs(IVec sums[][SLAB_VECTORS], Matrix input, int rows, const Slab *slab, int first,
                                         const char *ahead, size_t step)
{
    IVec tile[I8MM_ROWS][TILE_VECTORS];
    UNROLL
    for (int r = 0; r < rows; r++)
        tile[r][0] = tile[r][1] = (IVec){0};

    for (int word = 0; word + LANES <= input.columns; word += LANES) {
        UNROLL
        for (int half = 0; half < 2; half++, ahead += step) {
            __builtin_prefetch(ahead, 0, 2);
            Vec low[TILE_VECTORS], high[TILE_VECTORS];
            UNROLL
            for (int v = 0; v < TILE_VECTORS; v++)
                vec_zip((Vec)load_weights(slab, word + 2 * half, first + v),
                        (Vec)load_weights(slab, word + 2 * half + 1, first + v), &low[v], &high[v]);
            UNROLL
            for (int r = 0; r < rows; r += 2) {
                const IVec pair = vld1q_s32(words_of(input, r + half) + word);
                UNROLL
                for (int v = 0; v < TILE_VECTORS; v++) {
                    tile[r][v] = smmla(pair, low[v], tile[r][v]);
                    tile[r + 1][v] = smmla(pair, high[v], tile[r + 1][v]);
                }
            }
        }
    }

    UNROLL
    for (int r = 0; r < rows; r += 2) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++) {
            swap_halves(&tile[r][v], &tile[r + 1][v]);
            sums[r][first + v] = tile[r][v];
            sums[r + 1][first + v] = tile[r + 1][v];
        }
    }
}

/* For what is not paired: adds one row's words from `first` to `end`. */
static ALWAYS_INLINE void add_words(IVec *restrict sums, const int32_t *row, const Slab *slab, int first, int end)
{
    for (int word = first; word < end; word++) {
        UNROLL
        for (int v = 0; v < SLAB_VECTORS; v++)
            sums[v] = int8_dot(row[word], load_weights(slab, word, v), sums[v]);
    }
}

void i8mm_multiply(IVec sums[][SLAB_VECTORS], Matrix input, const Slab *slab, const char *ahead, size_t step)
{
    const int paired_rows = input.rows / 2 * 2, paired_words = input.columns / LANES * LANES;
    for (int first = 0; first < SLAB_VECTORS; first += TILE_VECTORS, ahead += paired_words / 2 * step) {
        UNROLL
        for (int rows = I8MM_ROWS; rows > 0; rows -= 2)
            if (rows == paired_rows)
                multiply_pairs(sums, input, rows, slab, first, ahead, step);
    }
    for (int r = 0; r < paired_rows && paired_words < input.columns; r++)
        add_words(sums[r], words_of(input, r), slab, paired_words, input.columns);
    if (paired_rows < input.rows) {
        IVec last[SLAB_VECTORS] = {0};
        add_words(last, words_of(input, paired_rows), slab, 0, input.columns);
        memcpy(sums[paired_rows], last, sizeof last);
    }
}
