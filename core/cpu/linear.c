/* Linear layers: preparing weights, the product with its epilogue, and the epilogue's gradient. */
#include "core/compute/int8.h"
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"
#include "core/cpu/gemm_int8.h"
#include "core/cpu/openblas_gemm.h"
#include "core/cpu/vec_math.h"

#include <string.h>

static size_t weights_size(const Weights *weights)
{
    if (weights->type == TYPE_INT8)
        return int8_bytes(weights->outputs, weights->inputs);
    size_t words = panels_words(weights_panels(weights, false));
    return (words + (weights->trainable ? panels_words(weights_panels(weights, true)) : 0)) * sizeof(Word);
}

/* For OpenBLAS, a plain copy takes the place of the transposed panels. Search still uses the others. */
static Matrix plain_weights(const Weights *weights)
{
    return matrix_dense(weights_panels(weights, true).words, weights->outputs, weights->inputs, TYPE_F32);
}

typedef struct Preparation {
    const Weights *weights;
    Matrix values;
    bool transposes;
} Preparation;

enum { PREPARED_INPUTS = 512 };

/* One panel's outputs, and up to PREPARED_INPUTS of their inputs. */
static void prepare_block(const void *context, int block, int end, void *scratch)
{
    (void)end, (void)scratch;
    const Preparation *job = context;
    const Weights *weights = job->weights;
    const int across = DIVIDE_UP(weights->inputs, PREPARED_INPUTS);
    const int output = block / across * PANEL, input = block % across * PREPARED_INPUTS;
    const Matrix values = matrix_columns(matrix_rows(job->values, output, MIN(PANEL, weights->outputs - output)), input,
                                         MIN(PREPARED_INPUTS, weights->inputs - input));
    Word *panel = panel_at(weights_panels(weights, false), output);
    ISA_NAME(pack_panel_transposed)(panel + (size_t)depth_words(input, weights->type) * PANEL, values, weights->type);
    if (!job->transposes)
        return;
    Panels transposed = weights_panels(weights, true);
    transposed.words = panel_at(transposed, input);
    ISA_NAME(pack_rows)(transposed, values, output);
}

static void prepare_weights(Device *device, const Weights *weights, const float *values)
{
    const bool plain = weights->trainable && cpu_uses_openblas(device, weights->type);
    Preparation job = {weights, matrix_dense((float *)values, weights->outputs, weights->inputs, TYPE_F32),
                       weights->trainable && !plain};
    if (plain)
        device->kernels->copy(device, plain_weights(weights).data, values, matrix_bytes(job.values));
    const int blocks = DIVIDE_UP(weights->outputs, PANEL) * DIVIDE_UP(weights->inputs, PREPARED_INPUTS);
    if (weights->type == TYPE_INT8)
        ISA_NAME(quantize_weights)(device, weights, values);
    else
        cpu_parallel(device, blocks, 1, 0, prepare_block, &job);
}

/* A block of an optional matrix. */
static Matrix block_of(Matrix matrix, int first_row, int first_column, Matrix like)
{
    return matrix.data ? matrix_columns(matrix_rows(matrix, first_row, like.rows), first_column, like.columns)
                       : (Matrix){0};
}

static void activate_row(Activation activation, float *sums, int size)
{
    for (int i = 0; i < size; i += LANES)
        vec_store(sums + i, vec_activate(activation, vec_load(sums + i, size - i)), size - i);
}

/* One pass does the steps that are cheap, so that their loads and stores overlap the hashing of dropout. */
static ALWAYS_INLINE void finish_row(Row output, const float *sums, bool relu, Mask mask, int feature, Row residual)
{
    for (int i = 0; i < output.size; i += LANES) {
        Vec v = vec_load(sums + i, output.size - i);
        v = mask_apply(mask, feature + i, relu ? vec_activate(ACT_RELU, v) : v);
        row_store(output, i, residual.data ? v + row_load(residual, i) : v);
    }
}

static void finish_block(const LinearArgs *args, Matrix sums, int first_row, int first_column)
{
    const Matrix output = block_of(args->output, first_row, first_column, sums);
    const Matrix saved = block_of(args->preactivation, first_row, first_column, sums);
    const Matrix residual = block_of(args->residual, first_row, first_column, sums);
    const bool relu = args->activation == ACT_RELU;
    for (int r = 0; r < sums.rows; r++) {
        float *row = (float *)sums.data + r * sums.stride;
        if (saved.data)
            row_write(row_of(saved, r), row);
        if (args->activation != ACT_NONE && !relu)
            activate_row(args->activation, row, sums.columns);
        const Mask mask = mask_of(&args->dropout, first_row + r);
        if (residual.data)
            finish_row(row_of(output, r), row, relu, mask, first_column, row_of(residual, r));
        else if (relu || mask.threshold)
            finish_row(row_of(output, r), row, relu, mask, first_column, (Row){0});
        else
            row_write(row_of(output, r), row);
    }
}

typedef struct Product {
    const LinearArgs *args;
    Matrix input; /* quantised, if the weights are */
    int block_rows, block_columns, blocks_across;
    int blocks_per_thread; /* 0 unless several threads have equal ranges of the blocks */
} Product;

typedef struct LinearScratch {
    BlockScratch block;
    NonzeroWords nonzero;
} LinearScratch;

static void linear_block(const void *context, int block, int end, void *memory)
{
    (void)end;
    const Product *job = context;
    const LinearArgs *args = job->args;
    LinearScratch *scratch = memory;
    int row = block / job->blocks_across * job->block_rows, column = block % job->blocks_across * job->block_columns;
    Matrix sums = matrix_dense(scratch->block.sums, MIN(job->block_rows, args->output.rows - row),
                               MIN(job->block_columns, args->output.columns - column), TYPE_F32);
    const Matrix input = matrix_rows(job->input, row, sums.rows);
    const bool quantized = args->weights.type == TYPE_INT8, relu = args->activation == ACT_RELU;
    /* Whether the product itself does all that the epilogue asks. */
    const bool direct = args->output.type == TYPE_F32 && !args->preactivation.data && !args->dropout.threshold &&
                        (args->activation == ACT_NONE || (quantized && relu)) && (quantized || !args->residual.data);
    if (direct)
        sums = block_of(args->output, row, column, sums);
    if (quantized) {
        const Matrix residual = direct ? block_of(args->residual, row, column, sums) : (Matrix){0};
        const Int8Block product = {input,
                                   sums,
                                   &args->weights,
                                   column,
                                   args->bias,
                                   direct && relu,
                                   residual,
                                   .scratch = &scratch->nonzero,
                                   .is_last = job->blocks_per_thread && (block + 1) % job->blocks_per_thread == 0};
        ISA_NAME(multiply_int8)(&product);
    } else if (args->weights.trainable ||
               !ISA_NAME(multiply_sparse)(sums, input, &args->weights, column, args->bias, &scratch->nonzero)) {
        const Panels weights = weights_panels(&args->weights, args->transposed);
        const Prefetch prefetch = {direct ? (Matrix){0} : block_of(args->output, row, column, sums),
                                   block_of(args->residual, row, column, sums)};
        ISA_NAME(multiply_block)(sums, input, weights, column, args->bias, prefetch, &scratch->block);
    }
    if (!direct)
        finish_block(args, sums, row, column);
}

static void openblas_block(const void *context, int block, int end, void *scratch)
{
    (void)end;
    const Product *job = context;
    const LinearArgs *args = job->args;
    int row = block / job->blocks_across * job->block_rows, column = block % job->blocks_across * job->block_columns;
    const Matrix sums = matrix_dense(scratch, MIN(job->block_rows, args->output.rows - row),
                                     MIN(job->block_columns, args->output.columns - column), TYPE_F32);
    for (int r = 0; r < sums.rows && args->bias; r++)
        memcpy(matrix_at(sums, r, 0), args->bias + column, sums.columns * sizeof(float));
    const Matrix weights = plain_weights(&args->weights);
    openblas_multiply(&(Sgemm){sums, matrix_rows(args->input, row, sums.rows),
                               (args->transposed ? matrix_columns : matrix_rows)(weights, column, sums.columns),
                               .right_transposed = !args->transposed, .accumulate = args->bias != NULL});
    finish_block(args, sums, row, column);
}

static void linear_by_openblas(Device *device, const LinearArgs *args)
{
    const bool accumulate = args->residual.data == args->output.data;
    if (!args->bias && args->activation == ACT_NONE && !args->preactivation.data && !args->dropout.threshold &&
        (accumulate || !args->residual.data)) {
        openblas_gemm(device, &(Sgemm){args->output, args->input, plain_weights(&args->weights),
                                       .right_transposed = !args->transposed, .accumulate = accumulate});
        return;
    }
    const Blocking cut = openblas_blocking(args->output.rows, args->output.columns, 0);
    const Product job = {args, args->input, cut.rows, cut.columns, cut.across};
    cpu_parallel(device, cut.blocks, 1, sizeof(float) * cut.rows * cut.columns, openblas_block, &job);
}

/* Where the weights stay in the cache, blocks of fewer rows cost nothing, and shorten the other threads' wait for the
 * last one. */
static bool wants_fewer_rows(const Product *job, int blocks, int threads)
{
    enum { CACHED_WEIGHTS = 1 << 16, BLOCKS_PER_THREAD = 32 };
    const bool cached = (size_t)job->args->weights.inputs * job->args->weights.outputs <= CACHED_WEIGHTS;
    return cached && threads > 1 && blocks < BLOCKS_PER_THREAD * threads && job->block_rows > 12 * TILE_ROWS;
}

/* The rows of a block with which the last round of blocks leaves as few threads idle as it can. */
static int even_block_rows(const Product *job, int blocks, int threads)
{
    const int rows = DIVIDE_UP(job->args->output.rows, ROUND_UP(blocks, threads) / job->blocks_across);
    return MIN(MAX(ROUND_UP(rows, TILE_ROWS), 2 * TILE_ROWS), job->block_rows);
}

/* With few rows, threads divide the columns, so that each reads only its part of the weights. */
static void linear_by_tiles(Device *device, const LinearArgs *args)
{
    Product job = {args, args->input, block_rows(args->output.rows), BLOCK_COLUMNS, 0};
    if (args->weights.type == TYPE_INT8)
        job.input = ISA_NAME(quantize_input)(device, args->input);
    int blocks_down = DIVIDE_UP(args->output.rows, job.block_rows), threads = cpu_threads(device);
    for (;; job.block_columns /= 2) {
        job.blocks_across = DIVIDE_UP(args->output.columns, job.block_columns);
        int blocks = blocks_down * job.blocks_across;
        bool even = blocks % threads == 0 && (job.blocks_across == 1 || args->output.columns % job.block_columns == 0);
        if (even || blocks >= 8 * threads || job.block_columns == MAX((int)PANEL, (int)SLAB_ROWS))
            break;
    }
    while (wants_fewer_rows(&job, blocks_down * job.blocks_across, threads)) {
        job.block_rows = ROUND_UP(job.block_rows / 2, TILE_ROWS);
        blocks_down = DIVIDE_UP(args->output.rows, job.block_rows);
    }
    if (blocks_down * job.blocks_across % threads && job.block_rows > 4 * TILE_ROWS) {
        job.block_rows = even_block_rows(&job, blocks_down * job.blocks_across, threads);
        blocks_down = DIVIDE_UP(args->output.rows, job.block_rows);
    }
    const int count = blocks_down * job.blocks_across;
    job.blocks_per_thread = threads > 1 && count % threads == 0 ? count / threads : 0;
    cpu_parallel(device, count, 1, sizeof(LinearScratch), linear_block, &job);
}

static void linear(Device *device, const LinearArgs *args)
{
    const Weights *weights = &args->weights;
    if ((args->training || args->transposed) && weights->trainable && cpu_uses_openblas(device, weights->type))
        linear_by_openblas(device, args);
    else
        linear_by_tiles(device, args);
}

static ALWAYS_INLINE Vec activation_slope(Activation activation, Vec x)
{
    if (activation == ACT_GELU)
        return vec_normal_cdf(x) + x * vec_exp(-0.5F * x * x) * (float)(0.5 * M_2_SQRTPI * M_SQRT1_2);
    if (activation == ACT_GELU_TANH) {
        Vec gate = vec_sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x));
        return gate * (1.0F + x * (1.0F - gate) * (GELU_LINEAR + 3 * GELU_CUBIC * x * x));
    }
    if (activation == ACT_SILU) {
        Vec gate = vec_sigmoid(x);
        return gate * (1.0F + x * (1.0F - gate));
    }
    Vec y = vec_tanh(x);
    return 1.0F - y * y;
}

static void activation_grad_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const ActivationGradArgs args = *(const ActivationGradArgs *)context;
    for (int r = first; r < end; r++) {
        Row from = row_of(args.output_grad, r), to = row_of(args.product_grad, r);
        Mask mask = mask_of(&args.dropout, r);
        for (int i = 0; i < to.size; i += LANES) {
            Vec v = row_load(from, i);
            if (args.activation == ACT_NONE)
                v = mask_apply(mask, i, v);
            else if (args.activation == ACT_RELU) /* what was dropped is zero in the output, so no mask is needed */
                v = vec_where(row_load(row_of(args.saved, r), i) > 0.0F, mask.threshold ? v * mask.scale : v);
            else
                v = mask_apply(mask, i, v) * activation_slope(args.activation, row_load(row_of(args.saved, r), i));
            row_store(to, i, v);
        }
    }
}

static void activation_grad(Device *device, const ActivationGradArgs *args)
{
    cpu_parallel_rows(device, args->output_grad.rows, args->output_grad.columns, activation_grad_rows, args);
}

void ISA_NAME(fill_linear)(Kernels *kernels)
{
    kernels->weights_size = weights_size;
    kernels->prepare_weights = prepare_weights;
    kernels->linear = linear;
    kernels->activation_grad = activation_grad;
}
