#include "core/cpu/gemm_int8.h"

#include "core/compute/int8.h"
#include "core/cpu/gemm_i8mm.h"

#include <math.h>
#include <string.h>

/* Without an instruction for it, a product takes three or four, and two more registers, which leaves fewer for the
 * sums. */
enum {
    TILE_ROWS = HAVE_I8MM                  ? I8MM_ROWS
                : HAVE_DOTPROD             ? 6
                : HAVE_NEON                ? 5
                : LANES == 16 || HAVE_VNNI ? 6
                : LANES == 8               ? 5
                                           : 2,
    TILE_VECTORS = LANES == 8 ? 2 : 4,
    TILE_COLUMNS = TILE_VECTORS * LANES,
    TILE_SLABS = TILE_COLUMNS / SLAB_ROWS,
    LINE_BYTES = SLAB_ROWS * WORD_COLUMNS,
};

/* More rows share each load of the weights, but fewer of their words are zero in all of them. */
enum { SPARSE_ROWS = MIN((int)TILE_ROWS, 3) };

typedef int32_t __attribute__((may_alias)) WordBits;

/* Rounds to the nearest, adds `shift`, and writes whole vectors of bytes. Returns the scale, which covers `min_bound`
 * as well as the values. It is NaN if any value is not finite: a model that has diverged must not seem to work. */
static ALWAYS_INLINE float quantize_row(const float *values, int count, float min_bound, int shift, int8_t *bytes)
{
    Vec largest = vec_splat(MAX(min_bound, 0x1p-100F)), poison = {0};
    for (int i = 0; i < count; i += LANES) {
        Vec v = vec_load(values + i, count - i);
        largest = vec_max(largest, vec_abs(v));
        poison += v - v; /* NOLINT(misc-redundant-expression): zero for a finite value only */
    }
    const float bound = vec_reduce_max(largest), factor = INT8_LIMIT / bound;
    const float round_into_low_bits = 0x1.8p23F + (float)shift;
    for (int i = 0; i < count; i += LANES)
        vec_store_low_bytes(bytes + i, (IVec)(vec_load(values + i, count - i) * factor + round_into_low_bits));
    return bound / INT8_LIMIT + vec_sum(poison);
}

static float largest_pair(const float *values, int count)
{
    Vec largest = {0};
    for (int i = 0; i < count; i += LANES) {
        const Vec v = vec_load(values + i, count - i),
                  next = i + 1 < count ? vec_load(values + i + 1, count - i - 1) : (Vec){0};
        largest = vec_max(largest, vec_where((LANE_INDEX & 1) == 0, vec_abs(v + next)));
    }
    return vec_reduce_max(largest);
}

typedef struct Quantizing {
    Matrix from, to;
} Quantizing;

static void quantize_slabs(const void *context, int first, int end, void *scratch)
{
    const Quantizing *job = context;
    const int columns = job->from.columns;
    int8_t *bytes = scratch;
    memset(slab_of(job->to.data, columns, first), 0, int8_bytes(end - first, columns));
    for (int row = first; row < end; row++) {
        Slab *slab = slab_of(job->to.data, columns, row);
        const float *values = matrix_at(job->from, row, 0);
        slab->scales[row % SLAB_ROWS] = quantize_row(values, columns, largest_pair(values, columns), 0, bytes);
        int32_t sum = 0;
        for (int word = 0; word < DIVIDE_UP(columns, WORD_COLUMNS); word++) {
            const int8_t *from = bytes + word * WORD_COLUMNS;
            memcpy(slab->words[word][row % SLAB_ROWS], from, WORD_COLUMNS);
            sum += from[0] + from[1] + from[2] + from[3];
        }
        slab->offsets[row % SLAB_ROWS] = -UNSIGNED_SHIFT * sum;
    }
}

void ISA_NAME(quantize_weights)(Device *device, const Weights *weights, const float *values)
{
    Quantizing job = {matrix_dense((float *)values, weights->outputs, weights->inputs, TYPE_F32), {weights->data}};
    cpu_parallel(device, weights->outputs, INT8_ROW_MULTIPLE, ROUND_UP(weights->inputs, LANES), quantize_slabs, &job);
}

static void quantize_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Quantizing job = *(const Quantizing *)context;
    for (int r = first; r < end; r++) {
        float *row = matrix_at(job.to, r, 0);
        row[job.to.columns] = quantize_row(matrix_at(job.from, r, 0), job.from.columns, 0, INPUT_SHIFT, (int8_t *)row);
    }
}

Matrix ISA_NAME(quantize_input)(Device *device, Matrix input)
{
    const int words = DIVIDE_UP(input.columns, WORD_COLUMNS);
    Quantizing job = {input, {NULL, input.rows, words, ROUND_UP(words + 1, LINE_BYTES / WORD_COLUMNS), TYPE_F32}};
    job.to.data = cpu_input_scratch(device, matrix_bytes(job.to));
    cpu_parallel_rows(device, input.rows, input.columns, quantize_rows, &job);
#if HAVE_I8MM
    i8mm_pair_rows(device, job.to);
#endif
    return job.to;
}

/* TILE_COLUMNS columns of a block, from `column` of it. */
typedef struct Strip {
    const Int8Block *block;
    int column;
    const char *slabs, *next_slabs;
    size_t slab_bytes;
    size_t fetch_step; /* each tile prefetches an equal part of the next strip, which keeps memory busy */
} Strip;

static ALWAYS_INLINE void find_slabs(Strip *strip)
{
    const Int8Block *block = strip->block;
    const bool is_last = block->is_last && strip->column + TILE_COLUMNS >= block->output.columns;
    strip->slabs =
        (const char *)slab_of(block->weights->data, block->weights->inputs, block->first_column + strip->column);
    strip->next_slabs = strip->slabs + (is_last ? 0 : TILE_SLABS * strip->slab_bytes);
}

/* What vector `v` of a tile reads from the line at `offset` in each slab. */
static ALWAYS_INLINE const void *in_slabs(const Strip *strip, size_t offset, int v)
{
    return strip->slabs + v * LANES / SLAB_ROWS * strip->slab_bytes + offset + v * LANES % SLAB_ROWS * sizeof(float);
}

static ALWAYS_INLINE float *floats_at(Matrix matrix, int row, int column)
{
    return (float *)matrix.data + (size_t)row * matrix.stride + column;
}

/* For the tile's first `columns` columns, which is a constant in every strip but a narrow last one. At a depth of 128,
 * a test and an address for each vector would cost a tenth of the product. */
static ALWAYS_INLINE void finish_tile(const Strip *strip, int first_row, int rows, int columns,
                                      IVec sums[][TILE_VECTORS])
{
    const Int8Block block = *strip->block;
    const Vec floor = vec_splat(block.relu ? 0 : -INFINITY);
    Vec scales[TILE_VECTORS], bias[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < TILE_VECTORS; v++) {
        const int at = block.first_column + strip->column + v * LANES, left = columns - v * LANES;
        scales[v] = vec_load(in_slabs(strip, offsetof(Slab, scales), v), LANES);
        bias[v] = block.bias && left > 0 ? vec_load(block.bias + at, left) : (Vec){0};
    }
    const float *input_scales = floats_at(block.input, first_row, block.input.columns);
    const float *residual = block.residual.data ? floats_at(block.residual, first_row, strip->column) : NULL;
    float *output = floats_at(block.output, first_row, strip->column);
    UNROLL
    for (size_t r = 0; r < (size_t)rows; r++) {
        const float input_scale = input_scales[r * block.input.stride];
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++) {
            const int left = columns - v * LANES;
            if (left <= 0)
                break;
            Vec y = vec_max(floor, __builtin_convertvector(sums[r][v], Vec) * scales[v] * input_scale + bias[v]);
            if (residual)
                y += vec_load(residual + r * block.residual.stride + v * LANES, left);
            vec_store(output + r * block.output.stride + v * LANES, y, left);
        }
    }
}

/* `rows` is a constant at each call, so the loops unroll and the sums become registers. */
static ALWAYS_INLINE void multiply_tile(const Strip *strip, int first_row, int rows)
{
    const size_t step = strip->fetch_step, end = strip->slab_bytes;
    const char *ahead = strip->next_slabs + TILE_SLABS * (first_row / TILE_ROWS * (end / LINE_BYTES) * step);
    IVec sums[TILE_ROWS][TILE_VECTORS];
#if HAVE_I8MM
    i8mm_multiply(sums, matrix_rows(strip->block->input, first_row, rows), (const Slab *)strip->slabs, ahead, step);
#else
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            sums[r][v] = INPUT_SHIFT ? (IVec)vec_load(in_slabs(strip, offsetof(Slab, offsets), v), LANES) : (IVec){0};
    }

    const size_t stride = strip->block->input.stride;
    const WordBits *left = (const WordBits *)strip->block->input.data + first_row * stride;
    for (size_t line = offsetof(Slab, words); line < end; line += LINE_BYTES, left++) {
        UNROLL
        for (int s = 0; s < TILE_SLABS; s++, ahead += step)
            __builtin_prefetch(ahead, 0, 2);
        IVec right[TILE_VECTORS];
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            right[v] = (IVec)vec_load(in_slabs(strip, line, v), LANES);
        UNROLL
        for (int r = 0; r < rows; r++) {
            UNROLL
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[r][v] = int8_dot(left[r * stride], right[v], sums[r][v]);
        }
    }
#endif
    const int columns = strip->block->output.columns - strip->column;
    if (__builtin_expect(columns >= TILE_COLUMNS, 1))
        finish_tile(strip, first_row, rows, TILE_COLUMNS, sums);
    else
        finish_tile(strip, first_row, rows, columns, sums);
}

/* The input is not negative, so it needs no shift, and a word that is left out adds nothing. */
static ALWAYS_INLINE void multiply_sparse_tile(const Strip *strip, int tile, WordCursor *ahead, int rows)
{
    const NonzeroWords *found = strip->block->scratch;
    const char *next_lines = strip->next_slabs + offsetof(Slab, words);
    IVec sums[SPARSE_ROWS][TILE_VECTORS] = {0};
    for (int i = found->starts[tile]; i < found->starts[tile + 1]; i++) {
        const size_t word = found->words[i];
        const char *wanted = next_lines + cursor_next(ahead) * LINE_BYTES;
        UNROLL
        for (int s = 0; s < TILE_SLABS; s++)
            __builtin_prefetch(wanted + s * strip->slab_bytes, 0, 2);
        IVec right[TILE_VECTORS];
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            right[v] = (IVec)vec_load(in_slabs(strip, offsetof(Slab, words) + word * LINE_BYTES, v), LANES);
        UNROLL
        for (int r = 0; r < rows; r++) {
            UNROLL
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[r][v] = int8_dot(found->inputs[i * SPARSE_ROWS + r].bytes, right[v], sums[r][v]);
        }
    }
    finish_tile(strip, tile * SPARSE_ROWS, rows, TILE_COLUMNS, sums);
}

static bool multiply_if_sparse(const Int8Block *block)
{
    const WordFormat format = {INPUT_SHIFT * 0x01010101U, 0x80808080U};
    /* i8mm interleaves the rows of its input. */
    if (HAVE_I8MM || !block->scratch || block->output.columns % TILE_COLUMNS != 0 ||
        !ISA_NAME(find_nonzero_words)(block->scratch, block->input, SPARSE_ROWS, format))
        return false;
    const Weights *weights = block->weights;
    Strip strip = {block, .slab_bytes = slab_bytes(weights->inputs)};
    for (; strip.column < block->output.columns; strip.column += TILE_COLUMNS) {
        find_slabs(&strip);
        WordCursor ahead = cursor_over_union(block->scratch);
        for (int tile = 0; tile < block->scratch->tiles; tile++) {
            UNROLL
            for (int rows = 1; rows <= SPARSE_ROWS; rows++)
                if (rows == MIN((int)SPARSE_ROWS, block->output.rows - tile * SPARSE_ROWS))
                    multiply_sparse_tile(&strip, tile, &ahead, rows);
        }
    }
    return true;
}

void ISA_NAME(multiply_int8)(const Int8Block *block)
{
    if (multiply_if_sparse(block))
        return;
    const Weights *weights = block->weights;
    const int rows = block->output.rows;
    Strip strip = {block, .slab_bytes = slab_bytes(weights->inputs),
                   .fetch_step = DIVIDE_UP(LINE_BYTES, DIVIDE_UP(rows, TILE_ROWS))};
    for (; strip.column < block->output.columns; strip.column += TILE_COLUMNS) {
        find_slabs(&strip);
#if HAVE_I8MM
        for (int row = 0; row < rows; row += TILE_ROWS) /* its tile is specialised in its own file */
            multiply_tile(&strip, row, MIN((int)TILE_ROWS, rows - row));
#else
        int row = 0;
        for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
            multiply_tile(&strip, row, TILE_ROWS);
        UNROLL
        for (int rest = 1; rest < TILE_ROWS; rest++)
            if (row + rest == rows)
                multiply_tile(&strip, row, rest);
#endif
    }
}
