/* Linear layers: preparing weights, the product with its epilogue, and the gradients. */
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"
#include "core/cpu/gemm_int8.h"
#include "core/cpu/vec_math.h"
#include "core/int8.h"

static size_t weights_size(const Weights *weights)
{
    if (weights->type == TYPE_INT8)
        return int8_bytes(weights->outputs, weights->inputs);
    size_t words = panels_words(weights_panels(weights, false));
    return (words + (weights->trainable ? panels_words(weights_panels(weights, true)) : 0)) * sizeof(Word);
}

/* Packs `rows`, which start at `first_row` of a matrix whose rows are the depth, into every panel. */
static void pack_rows(Panels panels, Matrix rows, int first_row)
{
    size_t offset = (size_t)depth_words(first_row, panels.type) * PANEL;
    for (int column = 0; column < rows.columns; column += PANEL)
        ISA_NAME(pack_panel)
    (panel_at(panels, column) + offset, matrix_columns(rows, column, MIN(PANEL, rows.columns - column)), panels.type);
}

typedef struct Preparation {
    const Weights *weights;
    Matrix values;
} Preparation;

static void prepare_panel(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Preparation *job = context;
    Matrix rows = matrix_rows(job->values, first, end - first);
    ISA_NAME(pack_panel_transposed)(panel_at(weights_panels(job->weights, false), first), rows, job->weights->type);
    if (job->weights->trainable)
        pack_rows(weights_panels(job->weights, true), rows, first);
}

static void prepare_weights(Device *device, const Weights *weights, const float *values)
{
    Preparation job = {weights, matrix_dense((float *)values, weights->outputs, weights->inputs, TYPE_F32)};
    if (weights->type == TYPE_INT8)
        ISA_NAME(quantize_weights)(device, weights, values);
    else
        cpu_parallel(device, weights->outputs, PANEL, 0, prepare_panel, &job);
}

/* A block of an optional matrix. */
static Matrix block_of(Matrix matrix, int first_row, int first_column, Matrix like)
{
    return matrix.data ? matrix_columns(matrix_rows(matrix, first_row, like.rows), first_column, like.columns)
                       : (Matrix){0};
}

static void finish_block(const LinearArgs *args, Matrix sums, int first_row, int first_column)
{
    const Matrix output = block_of(args->output, first_row, first_column, sums);
    const Matrix saved = block_of(args->preactivation, first_row, first_column, sums);
    const Matrix residual = block_of(args->residual, first_row, first_column, sums);
    const Activation activation = args->activation;
    for (int r = 0; r < sums.rows; r++) {
        const float *from = (const float *)sums.data + r * sums.stride;
        Mask mask = mask_of(&args->dropout, first_row + r);
        for (int i = 0; i < sums.columns; i += LANES) {
            Vec v = vec_load(from + i, sums.columns - i);
            if (saved.data)
                row_store(row_of(saved, r), i, v);
            v = mask_apply(mask, first_column + i, vec_activate(activation, v));
            if (residual.data)
                v += row_load(row_of(residual, r), i);
            row_store(row_of(output, r), i, v);
        }
    }
}

typedef struct Product {
    const LinearArgs *args;
    Matrix input; /* quantised, if the weights are */
    int block_rows, block_columns, blocks_across;
} Product;

static void linear_block(const void *context, int block, int end, void *memory)
{
    (void)end;
    const Product *job = context;
    const LinearArgs *args = job->args;
    BlockScratch *scratch = memory;
    int row = block / job->blocks_across * job->block_rows, column = block % job->blocks_across * job->block_columns;
    Matrix sums = matrix_dense(scratch->sums, MIN(job->block_rows, args->output.rows - row),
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
        const Int8Block product = {input, sums, &args->weights, column, args->bias, direct && relu, residual};
        ISA_NAME(multiply_int8)(&product);
    } else {
        const Panels weights = weights_panels(&args->weights, args->transposed);
        ISA_NAME(multiply_block)(sums, input, weights, column, args->bias, scratch);
    }
    if (!direct)
        finish_block(args, sums, row, column);
}

/* Few rows are shared out by columns, so that each thread reads only its part of the weights. */
static void linear(Device *device, const LinearArgs *args)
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
    cpu_parallel(device, blocks_down * job.blocks_across, 1, sizeof(BlockScratch), linear_block, &job);
}

static ALWAYS_INLINE Vec activation_slope(Activation activation, Vec x)
{
    if (activation == ACT_GELU)
        return vec_normal_cdf(x) + x * vec_exp(-0.5F * x * x) * (float)(0.5 * M_2_SQRTPI * M_SQRT1_2);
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

/* In the weights' gradient the tokens are the depth. The input is packed once for all threads; each task packs the
 * gradient of its own outputs the same way, and broadcasts from that. */
enum { OUTPUTS_PER_TASK = 64, PACK_TOKENS = 64 };

typedef struct WeightGrad {
    const WeightGradArgs *args;
    Panels input;
} WeightGrad;

static void pack_input(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const WeightGrad *job = context;
    pack_rows(job->input, matrix_rows(job->args->input, first, end - first), first);
}

static void add_column_sums(float *to, const Word *panel, int columns, int depth, DataType type)
{
    Vec sums[TILE_VECTORS] = {0};
    for (int word = 0; word < depth; word++, panel += PANEL) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++) {
            Vec words = vec_load(panel + v * LANES, LANES);
            sums[v] += is_bf16(type) ? (Vec)((UVec)words << 16) + (Vec)((UVec)words & 0xffff0000U) : words;
        }
    }
    for (int at = 0; at < columns; at += LANES)
        vec_add_to(to + at, sums[at / LANES], columns - at);
}

static void weight_grad_outputs(const void *context, int first, int end, void *scratch)
{
    const WeightGrad *job = context;
    const WeightGradArgs *args = job->args;
    const Panels input = job->input;
    const int tokens = args->input.rows, per_word = is_bf16(input.type) ? 2 : 1;
    Strip strip = {.row_step = 1,
                   .depth_step = PANEL,
                   .type = input.type,
                   .start_stride = input.columns,
                   .sums_stride = input.columns};
    for (int word = 0; word < input.depth; word += CHUNK_WORDS) {
        strip.depth = MIN(CHUNK_WORDS, input.depth - word);
        Matrix chunk =
            matrix_rows(args->product_grad, word * per_word, MIN(CHUNK_WORDS * per_word, tokens - word * per_word));
        Panels gradient = {scratch, end - first, strip.depth, input.type};
        pack_rows(gradient, matrix_columns(chunk, first, end - first), 0);
        for (int output = first; output < end && args->bias_grad; output += PANEL)
            add_column_sums(args->bias_grad + output, panel_at(gradient, output - first), MIN(PANEL, end - output),
                            strip.depth, input.type);

        for (int column = 0; column < input.columns; column += PANEL) {
            strip.columns = MIN(PANEL, input.columns - column);
            strip.panel = panel_at(input, column) + (size_t)word * PANEL;
            strip.next_panel =
                panel_at(input, column + PANEL < input.columns ? column + PANEL : 0) + (size_t)word * PANEL;
            for (int output = first; output < end; output += PANEL) {
                strip.left = panel_at(gradient, output - first);
                strip.rows = MIN(PANEL, end - output);
                strip.start = strip.sums = args->weight_grad + (size_t)output * input.columns + column;
                ISA_NAME(multiply_strip)(&strip);
            }
        }
    }
}

static void weight_grad(Device *device, const WeightGradArgs *args)
{
    DataType type = args->product_grad.type;
    WeightGrad job = {args, {NULL, args->input.columns, depth_words(args->input.rows, type), type}};
    job.input.words = cpu_shared_scratch(device, panels_words(job.input) * sizeof(Word));
    cpu_parallel(device, args->input.rows, PACK_TOKENS, 0, pack_input, &job);
    cpu_parallel(device, args->product_grad.columns, OUTPUTS_PER_TASK, sizeof(Word[OUTPUTS_PER_TASK * CHUNK_WORDS]),
                 weight_grad_outputs, &job);
}

void ISA_NAME(fill_linear)(Kernels *kernels)
{
    kernels->weights_size = weights_size;
    kernels->prepare_weights = prepare_weights;
    kernels->linear = linear;
    kernels->activation_grad = activation_grad;
    kernels->weight_grad = weight_grad;
}
