#include "core/cpu/gemm.h"

#include <string.h>

enum { PREFETCH_ROWS = 24, LINE_WORDS = 16 };

/* Words of depth in each iteration of a tile's loop. Cloud cores are hyperthreads, and beside a busy sibling one issues
 * half as many instructions. In AVX2's small tiles, the loop overhead then holds up the multipliers. */
enum { UNROLL_WORDS = LANES == 8 ? 4 : 1 };

typedef uint32_t __attribute__((may_alias)) WordBits;

static ALWAYS_INLINE Vec load_or_zero(Row row, int at)
{
    return at < row.size ? row_load(row, at) : (Vec){0};
}

/* LANES words along a row, from word `at`. */
static ALWAYS_INLINE Vec words_along(Row row, int at, DataType type)
{
#if HAVE_BF16
    if (is_bf16(type))
        return bf16_join(row_load(row, 2 * at), load_or_zero(row, 2 * at + LANES));
#endif
    (void)type;
    return row_load(row, at);
}

/* Word number `word` down each of LANES columns. */
static ALWAYS_INLINE Vec words_down(Matrix source, int word, int column, DataType type)
{
#if HAVE_BF16
    if (is_bf16(type)) {
        Vec second = 2 * word + 1 < source.rows ? load_or_zero(row_of(source, 2 * word + 1), column) : (Vec){0};
        return bf16_pair(load_or_zero(row_of(source, 2 * word), column), second);
    }
#endif
    (void)type;
    return load_or_zero(row_of(source, word), column);
}

/* One word of depth of every panel. */
static ALWAYS_INLINE void pack_word(Panels panels, Word *to, Matrix rows, int word)
{
    const size_t panel_words = (size_t)PANEL * panels.depth;
#if HAVE_BF16
    if (is_bf16(rows.type) && is_bf16(panels.type) && 2 * word + 1 < rows.rows) {
        const uint16_t *first = row_of(rows, 2 * word).data, *second = first + rows.stride;
        for (int column = 0; column < rows.columns; column += PANEL, to += panel_words) {
            UNROLL
            for (int i = 0; i < PANEL; i += 2 * LANES)
                bf16_interleave(to + i, first + column + i, second + column + i, rows.columns - column - i);
        }
        return;
    }
#endif
    for (int column = 0; column < rows.columns; column += PANEL, to += panel_words) {
        UNROLL
        for (int i = 0; i < PANEL; i += LANES)
            vec_store(to + i, words_down(rows, word, column + i, panels.type), LANES);
    }
}

void ISA_NAME(pack_rows)(Panels panels, Matrix rows, int first_row)
{
    const int per_word = is_bf16(panels.type) ? 2 : 1;
    Word *to = panels.words + (size_t)(first_row / per_word) * PANEL;
    for (int word = 0, depth = depth_words(rows.rows, panels.type); word < depth; word++, to += PANEL) {
        const int ahead = word * per_word + PREFETCH_ROWS;
        if (ahead + per_word <= rows.rows)
            prefetch_rows(matrix_rows(rows, ahead, per_word));
        pack_word(panels, to, rows, word);
    }
}

void ISA_NAME(pack_panel_transposed)(Word *panel, Matrix source, DataType type)
{
    int depth = depth_words(source.columns, type);
    for (int column = 0; column < PANEL; column += LANES) {
        for (int word = 0; word < depth; word += LANES) {
            Vec square[LANES];
            UNROLL
            for (int i = 0; i < LANES; i++)
                square[i] = column + i < source.rows ? words_along(row_of(source, column + i), word, type) : (Vec){0};
            vec_transpose(square);
            UNROLL
            for (int i = 0; i < LANES; i++)
                if (word + i < depth)
                    vec_store(panel + (size_t)(word + i) * PANEL + column, square[i], LANES);
        }
    }
}

static ALWAYS_INLINE Vec multiply_add(bool pairs, const Word *a, Vec b, Vec sum)
{
#if HAVE_BF16
    if (pairs)
        return bf16_dot((Vec)(*(const WordBits *)a + (UVec){0}), b, sum);
#endif
    (void)pairs;
    return vec_fma_scalar(*a, b, sum);
}

/* Hides an address from the optimiser. In an unrolled loop it would otherwise keep the offset of every row and word in
 * a separate register, and run out. */
static ALWAYS_INLINE const Word *opaque(const Word *address)
{
    if (UNROLL_WORDS > 1)
        __asm__("" : "+r"(address));
    return address;
}

/* The compile-time constants of one specialisation of a tile's code. */
typedef struct TileVariant {
    bool pairs; /* of bfloat16 */
    bool left_is_panel;
} TileVariant;

/* Adds one word of depth, and returns the left-hand side's next. */
static ALWAYS_INLINE const Word *add_word(Vec sums[][TILE_VECTORS], int rows, const Word *left, size_t row_step,
                                          const Word *panel, TileVariant variant)
{
    Vec right[TILE_VECTORS];
    ALWAYS_UNROLL
    for (int v = 0; v < TILE_VECTORS; v++)
        right[v] = vec_load(panel + v * LANES, LANES);
    ALWAYS_UNROLL
    for (int r = 0; r < rows; r++) {
        ALWAYS_UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[r][v] = multiply_add(variant.pairs, left + r * row_step, right[v], sums[r][v]);
    }
    return variant.left_is_panel ? left + PANEL : opaque(left + 1);
}

/* `rows` and `variant` are constants at each call, so the loops unroll and the sums become registers. Under a
 * sanitizer too, whose checks of sums in memory would take most of the tests' time. */
static ALWAYS_INLINE void multiply_tile(const Strip *strip, int first_row, int rows, TileVariant variant)
{
    Vec sums[TILE_ROWS][TILE_VECTORS];
    ALWAYS_UNROLL
    for (int r = 0; r < rows; r++) {
        ALWAYS_UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[r][v] = strip->start
                             ? vec_load(strip->start + (first_row + r) * strip->start_stride + v * LANES, LANES)
                             : (Vec){0};
    }

    const size_t row_step = variant.left_is_panel ? 1 : strip->row_step;
    const Word *left = strip->left + first_row * row_step, *panel = strip->panel;
    /* The first tiles of a strip each fetch a share of the next panel. */
    const Word *ahead = strip->next_panel + (size_t)MIN(first_row / TILE_ROWS, TILE_VECTORS - 1) * strip->depth * LANES;
    const Word *end = panel + (size_t)strip->depth * PANEL;
    for (int iterations = strip->depth / UNROLL_WORDS; iterations > 0; iterations--) {
        UNROLL
        for (int word = 0; word < UNROLL_WORDS; word++, panel += PANEL, ahead += LANES) {
            if (word * LANES % LINE_WORDS == 0)
                __builtin_prefetch(ahead, 0, 2);
            left = add_word(sums, rows, left, row_step, panel, variant);
        }
    }
    for (; panel != end && UNROLL_WORDS > 1; panel += PANEL)
        left = add_word(sums, rows, left, row_step, panel, variant);

    float *to = strip->sums + first_row * strip->sums_stride;
    const size_t stride = strip->sums_stride;
    ALWAYS_UNROLL
    for (int r = 0; r < rows; r++) {
        ALWAYS_UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            vec_store(to + r * stride + v * LANES, sums[r][v], LANES);
    }
}

static ALWAYS_INLINE void multiply_tiles(const Strip *strip, TileVariant variant)
{
    int row = 0;
    for (int tile = 0, tiles = strip->rows / TILE_ROWS; tile < tiles; tile++, row += TILE_ROWS) {
        prefetch_rows(share_of_rows(strip->prefetch.first, tile, tiles));
        prefetch_rows(share_of_rows(strip->prefetch.second, tile, tiles));
        multiply_tile(strip, row, TILE_ROWS, variant);
    }
    UNROLL
    for (int rows = 1; rows < TILE_ROWS; rows++)
        if (row + rows == strip->rows)
            multiply_tile(strip, row, rows, variant);
}

static __attribute__((noinline)) void multiply_whole_panel(const Strip *strip)
{
    const bool pairs = is_bf16(strip->type);
    if (pairs && strip->left_is_panel)
        multiply_tiles(strip, (TileVariant){true, true});
    else if (pairs)
        multiply_tiles(strip, (TileVariant){true, false});
    else if (strip->left_is_panel)
        multiply_tiles(strip, (TileVariant){false, true});
    else
        multiply_tiles(strip, (TileVariant){false, false});
}

/* The last panel of a matrix may be narrower than a tile, so its sums pass through a buffer. */
static void multiply_narrow_panel(const Strip *strip)
{
    float buffer[TILE_ROWS * PANEL] = {0};
    Strip tile = *strip;
    tile.prefetch = (Prefetch){0};
    tile.sums = buffer;
    tile.start = strip->start ? buffer : NULL;
    tile.start_stride = tile.sums_stride = PANEL;
    for (int row = 0; row < strip->rows; row += TILE_ROWS) {
        tile.left = strip->left + (strip->left_is_panel ? (size_t)row : row * strip->row_step);
        tile.rows = MIN(TILE_ROWS, strip->rows - row);
        for (int r = 0; r < tile.rows && strip->start; r++)
            memcpy(buffer + r * PANEL, strip->start + (row + r) * strip->start_stride, strip->columns * sizeof(float));
        multiply_whole_panel(&tile);
        for (int r = 0; r < tile.rows; r++)
            memcpy(strip->sums + (row + r) * strip->sums_stride, buffer + r * PANEL, strip->columns * sizeof(float));
    }
}

void ISA_NAME(multiply_strip)(const Strip *strip)
{
    if (strip->columns == PANEL)
        multiply_whole_panel(strip);
    else
        multiply_narrow_panel(strip);
}

/* Points the strip at a chunk of the left-hand rows: in place where they already are whole, aligned words. */
static void choose_left(Strip *strip, Matrix left, int first_word, Word *converted)
{
    int per_word = is_bf16(strip->type) ? 2 : 1;
    bool whole = (first_word + strip->depth) * per_word <= left.columns;
    if (left.type == strip->type && whole && left.stride % per_word == 0 && (uintptr_t)left.data % sizeof(Word) == 0) {
        strip->left = (const Word *)left.data + first_word;
        strip->row_step = left.stride / per_word;
        return;
    }
    for (int r = 0; r < left.rows; r++)
        for (int word = 0; word < strip->depth; word += LANES)
            vec_store(converted + r * CHUNK_WORDS + word, words_along(row_of(left, r), first_word + word, strip->type),
                      LANES);
    strip->left = converted;
    strip->row_step = CHUNK_WORDS;
}

static Matrix some_columns(Matrix optional, int first, int count)
{
    return optional.data ? matrix_columns(optional, first, count) : optional;
}

void ISA_NAME(multiply_block)(Matrix sums, Matrix left, Panels right, int first_column, const float *bias,
                              Prefetch prefetch, BlockScratch *scratch)
{
    Strip strip = {.rows = left.rows, .type = right.type, .sums_stride = sums.stride};
    for (int word = 0; word < right.depth; word += CHUNK_WORDS) {
        strip.depth = MIN(CHUNK_WORDS, right.depth - word);
        choose_left(&strip, left, word, scratch->converted);
        for (int at = 0; at < sums.columns; at += PANEL) {
            int column = first_column + at;
            strip.columns = MIN(PANEL, sums.columns - at);
            strip.panel = panel_at(right, column) + (size_t)word * PANEL;
            if (at + PANEL < sums.columns)
                strip.next_panel = panel_at(right, column + PANEL) + (size_t)word * PANEL;
            else if (word + CHUNK_WORDS < right.depth)
                strip.next_panel = panel_at(right, first_column) + (size_t)(word + CHUNK_WORDS) * PANEL;
            else
                strip.next_panel = panel_at(right, column + PANEL);
            if (word + CHUNK_WORDS >= right.depth)
                strip.prefetch = (Prefetch){some_columns(prefetch.first, at, strip.columns),
                                            some_columns(prefetch.second, at, strip.columns)};
            strip.sums = (float *)sums.data + at;
            strip.start = word ? strip.sums : bias ? bias + column : NULL;
            strip.start_stride = word ? sums.stride : 0;
            ISA_NAME(multiply_strip)(&strip);
        }
    }
}
