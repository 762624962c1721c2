/* Linear layers: preparing weights, the product with its epilogue, and the gradients. */
#include "core/compute/int8.h"
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"
#include "core/cpu/gemm_int8.h"
#include "core/cpu/vec_math.h"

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
    for (int column = 0; column < rows.columns; column += PANEL) {
        const Matrix source = matrix_columns(rows, column, MIN(PANEL, rows.columns - column));
        ISA_NAME(pack_panel)(panel_at(panels, column) + offset, source, panels.type);
    }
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

/* ReLU is so cheap that it gets a loop without a branch. */
static void activate_row(Activation activation, float *sums, int size)
{
    if (activation == ACT_RELU)
        for (int i = 0; i < size; i += LANES)
            vec_store(sums + i, vec_activate(ACT_RELU, vec_load(sums + i, size - i)), size - i);
    else
        for (int i = 0; i < size; i += LANES)
            vec_store(sums + i, vec_activate(activation, vec_load(sums + i, size - i)), size - i);
}

/* The epilogue makes a few simple passes over a row, since a single loop would spend its time on branches. */
static void finish_block(const LinearArgs *args, Matrix sums, int first_row, int first_column)
{
    const Matrix output = block_of(args->output, first_row, first_column, sums);
    const Matrix saved = block_of(args->preactivation, first_row, first_column, sums);
    const Matrix residual = block_of(args->residual, first_row, first_column, sums);
    const int size = sums.columns;
    for (int r = 0; r < sums.rows; r++) {
        float *row = (float *)sums.data + r * sums.stride;
        if (saved.data)
            row_write(row_of(saved, r), row);
        if (args->activation != ACT_NONE)
            activate_row(args->activation, row, size);
        const Mask mask = mask_of(&args->dropout, first_row + r);
        for (int i = 0; i < size && mask.threshold; i += LANES)
            vec_store(row + i, mask_apply(mask, first_column + i, vec_load(row + i, size - i)), size - i);
        for (int i = 0; i < size && residual.data; i += LANES)
            vec_add_to(row + i, row_load(row_of(residual, r), i), size - i);
        row_write(row_of(output, r), row);
    }
}

typedef struct Product {
    const LinearArgs *args;
    Matrix input; /* quantised, if the weights are */
    int block_rows, block_columns, blocks_across;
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
        const Int8Block product = {input,      sums,           &args->weights, column,
                                   args->bias, direct && relu, residual,       &scratch->nonzero};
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

/* A narrow product has too few blocks for a large machine. And where the weights stay in the cache, blocks of fewer
 * rows cost nothing, and shorten the other threads' wait for the last one. */
static bool wants_fewer_rows(const Product *job, int blocks, int threads)
{
    enum { CACHED_WEIGHTS = 1 << 16, BLOCKS_PER_THREAD = 32 };
    if (blocks < threads)
        return job->block_rows > 4 * TILE_ROWS;
    const bool cached = (size_t)job->args->weights.inputs * job->args->weights.outputs <= CACHED_WEIGHTS;
    return cached && threads > 1 && blocks < BLOCKS_PER_THREAD * threads && job->block_rows > 12 * TILE_ROWS;
}

/* With few rows, threads divide the columns, so that each reads only its part of the weights. */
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
    while (wants_fewer_rows(&job, blocks_down * job.blocks_across, threads)) {
        job.block_rows = ROUND_UP(job.block_rows / 2, TILE_ROWS);
        blocks_down = DIVIDE_UP(args->output.rows, job.block_rows);
    }
    cpu_parallel(device, blocks_down * job.blocks_across, 1, sizeof(LinearScratch), linear_block, &job);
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

/* In the weights' gradient the tokens are the depth. The input is packed once for all threads; each task packs the
 * gradient of its own outputs the same way, and broadcasts from that. A layer with too few outputs to occupy the
 * threads also splits its tokens (split-K), by a rule that depends on the shape alone, and adds up the splits in
 * order. */
enum { OUTPUTS_PER_TASK = 64, PACK_TOKENS = 64, ENOUGH_TASKS = 16 };

typedef struct WeightGrad {
    const WeightGradArgs *args;
    Panels input;
    int splits, tasks_per_split;
    float *later_sums; /* of each split but the first: the weights', then the bias's */
} WeightGrad;

static size_t sums_per_split(const WeightGradArgs *args)
{
    return ROUND_UP((size_t)args->product_grad.columns * (args->input.columns + 1), LANES);
}

static void pack_input(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const WeightGrad *job = context;
    pack_rows(job->input, matrix_rows(job->args->input, first, end - first), first);
}

static void put_column_sums(float *to, Panels panels, int first_column, bool accumulate)
{
    const Word *panel = panel_at(panels, first_column);
    const Row row = {to, MIN(PANEL, panels.columns - first_column)};
    Vec sums[TILE_VECTORS] = {0};
    for (int word = 0; word < panels.depth; word++, panel += PANEL) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++) {
            Vec words = vec_load(panel + v * LANES, LANES);
            sums[v] += is_bf16(panels.type) ? (Vec)((UVec)words << 16) + (Vec)((UVec)words & 0xffff0000U) : words;
        }
    }
    for (int at = 0; at < row.size; at += LANES)
        row_put(row, at, sums[at / LANES], accumulate);
}

/* What a task packs at one time: up to CHUNK_WORDS of its split's tokens, and its own outputs. */
typedef struct Chunk {
    int split, first_output, word, words;
    bool is_first;
    Matrix gradient; /* none past the end of the task */
} Chunk;

static Chunk chunk_of(const WeightGrad *job, int task, int index)
{
    const Matrix all = job->args->product_grad;
    const int per_word = is_bf16(job->input.type) ? 2 : 1, split_words = DIVIDE_UP(job->input.depth, job->splits);
    Chunk chunk = {task / job->tasks_per_split, task % job->tasks_per_split * OUTPUTS_PER_TASK, .is_first = index == 0};
    chunk.word = chunk.split * split_words + index * CHUNK_WORDS;
    chunk.words = MIN(CHUNK_WORDS, MIN((chunk.split + 1) * split_words, job->input.depth) - chunk.word);
    if (chunk.words <= 0)
        return chunk;
    const int token = chunk.word * per_word;
    chunk.gradient = matrix_columns(matrix_rows(all, token, MIN(chunk.words * per_word, all.rows - token)),
                                    chunk.first_output, MIN(OUTPUTS_PER_TASK, all.columns - chunk.first_output));
    return chunk;
}

/* `next` is only prefetched: it is the gradient that this thread is likely to pack next, if any. */
static void add_chunk(const WeightGrad *job, const Chunk *chunk, Matrix next, Word *scratch)
{
    const WeightGradArgs *args = job->args;
    const Panels input = job->input, gradient = {scratch, chunk->gradient.columns, chunk->words, input.type};
    pack_rows(gradient, chunk->gradient, 0);

    float *sums = chunk->split ? job->later_sums + (chunk->split - 1) * sums_per_split(args) : args->weight_grad;
    float *bias_sums = chunk->split ? sums + (size_t)args->product_grad.columns * input.columns : args->bias_grad;
    const bool from_zero = chunk->split && chunk->is_first;
    for (int output = 0; output < gradient.columns && args->bias_grad; output += PANEL)
        put_column_sums(bias_sums + chunk->first_output + output, gradient, output, !from_zero);
    if (!args->weight_grad)
        return;

    Strip strip = {.left_is_panel = true, .depth = chunk->words, .type = input.type};
    strip.start_stride = strip.sums_stride = input.columns;
    for (int column = 0; column < input.columns; column += PANEL) {
        strip.columns = MIN(PANEL, input.columns - column);
        strip.panel = panel_at(input, column) + (size_t)chunk->word * PANEL;
        strip.next_panel =
            panel_at(input, column + PANEL < input.columns ? column + PANEL : 0) + (size_t)chunk->word * PANEL;
        strip.prefetch.first = share_of_rows(next, column / PANEL, DIVIDE_UP(input.columns, PANEL));
        for (int output = 0; output < gradient.columns; output += PANEL) {
            strip.left = panel_at(gradient, output);
            strip.rows = MIN(PANEL, gradient.columns - output);
            strip.sums = sums + (size_t)(chunk->first_output + output) * input.columns + column;
            strip.start = from_zero ? NULL : strip.sums;
            /* The next panel's sums come from memory, but only for a split's first chunk. */
            if (chunk->is_first && column + 2 * PANEL <= input.columns)
                strip.prefetch.second = (Matrix){strip.sums + PANEL, strip.rows, PANEL, input.columns, TYPE_F32};
            ISA_NAME(multiply_strip)(&strip);
            strip.prefetch = (Prefetch){0};
        }
    }
}

static void weight_grad_task(const void *context, int task, int end, void *scratch)
{
    (void)end;
    Chunk chunk = chunk_of(context, task, 0);
    for (int index = 1; chunk.gradient.data; index++) {
        const Chunk next = chunk_of(context, task, index);
        add_chunk(context, &chunk, (next.gradient.data ? next : chunk_of(context, task + 1, 0)).gradient, scratch);
        chunk = next;
    }
}

static void add_later_splits(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const WeightGrad *job = context;
    const WeightGradArgs *args = job->args;
    const size_t inputs = args->input.columns;
    const int count = (end - first) * (int)inputs;
    for (int split = 1; split < job->splits; split++) {
        const float *sums = job->later_sums + (split - 1) * sums_per_split(args);
        for (int i = 0; i < count && args->weight_grad; i += LANES)
            vec_add_to(args->weight_grad + first * inputs + i, vec_load(sums + first * inputs + i, count - i),
                       count - i);
        for (int output = first; output < end && args->bias_grad; output++)
            args->bias_grad[output] += sums[args->product_grad.columns * inputs + output];
    }
}

static void weight_grad(Device *device, const WeightGradArgs *args)
{
    const DataType type = args->product_grad.type;
    const int outputs = args->product_grad.columns;
    WeightGrad job = {args, {NULL, args->input.columns, depth_words(args->input.rows, type), type}};
    job.tasks_per_split = DIVIDE_UP(outputs, OUTPUTS_PER_TASK);
    /* No more splits than chunks, so none is empty: add_later_splits relies on each having written its sums. */
    job.splits = MIN(DIVIDE_UP(ENOUGH_TASKS, job.tasks_per_split), DIVIDE_UP(job.input.depth, CHUNK_WORDS));
    const size_t input_words = panels_words(job.input);
    job.input.words =
        cpu_shared_scratch(device, (input_words + (job.splits - 1) * sums_per_split(args)) * sizeof(Word));
    if (!job.input.words)
        return;
    job.later_sums = job.input.words + input_words;
    cpu_parallel(device, args->input.rows, PACK_TOKENS, 0, pack_input, &job);
    cpu_parallel(device, job.splits * job.tasks_per_split, 1, sizeof(Word[OUTPUTS_PER_TASK * CHUNK_WORDS]),
                 weight_grad_task, &job);
    if (job.splits > 1)
        cpu_parallel_rows(device, outputs, args->input.columns * job.splits, add_later_splits, &job);
}

void ISA_NAME(fill_linear)(Kernels *kernels)
{
    kernels->weights_size = weights_size;
    kernels->prepare_weights = prepare_weights;
    kernels->linear = linear;
    kernels->activation_grad = activation_grad;
    kernels->weight_grad = weight_grad;
}
