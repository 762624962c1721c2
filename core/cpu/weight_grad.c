/* The gradients of a linear layer's weights and bias.
 *
 * The tokens are the depth of this product. The input is packed once for all threads. A task owns a block of the
 * weights' gradient: it packs the gradient of its own outputs, a chunk of tokens at a time, and broadcasts from that. A
 * layer with few outputs also splits its tokens (split-K), and adds up the splits in order. The splits depend on the
 * shape alone; the blocks, which change no sum, are fitted to the threads. */
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"
#include "core/cpu/openblas_gemm.h"

enum { MAX_BLOCK_OUTPUTS = 128, PACK_TOKENS = 32 };

typedef struct WeightGrad {
    const WeightGradArgs *args;
    int outputs, inputs;
    int splits, block_outputs, block_inputs;
    int tasks, threads;
    Panels input;
    float *later_sums; /* of each split but the first: the weights', then the bias's */
} WeightGrad;

/* Up to CHUNK_WORDS of one task's tokens, and where their sums go. */
typedef struct Chunk {
    Matrix gradient;   /* absent past the end of the task */
    const Word *input; /* in the task's first panel */
    Matrix sums;       /* optional */
    float *bias_sums;  /* optional */
    bool is_first, from_zero;
} Chunk;

static size_t sums_per_split(const WeightGrad *job)
{
    return ROUND_UP((size_t)job->outputs * (job->inputs + 1), LANES);
}

static void pack_input(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const WeightGrad *job = context;
    ISA_NAME(pack_rows)(job->input, matrix_rows(job->args->input, first, end - first), first);
}

static Chunk chunk_of(const WeightGrad *job, int task, int index)
{
    const WeightGradArgs *args = job->args;
    const int across = DIVIDE_UP(job->inputs, job->block_inputs), blocks = job->tasks / job->splits;
    const int split = task / blocks, split_words = DIVIDE_UP(job->input.depth, job->splits);
    const int word = split * split_words + index * CHUNK_WORDS;
    const int end = MIN(word + CHUNK_WORDS, MIN((split + 1) * split_words, job->input.depth));
    if (end <= word)
        return (Chunk){0};
    const int per_word = is_bf16(job->input.type) ? 2 : 1;
    const Matrix tokens =
        matrix_rows(args->product_grad, word * per_word, MIN(end * per_word, args->input.rows) - word * per_word);
    const int output = task % blocks / across * job->block_outputs, input = task % across * job->block_inputs;
    const int outputs = MIN(job->block_outputs, job->outputs - output),
              inputs = MIN(job->block_inputs, job->inputs - input);
    Chunk chunk = {matrix_columns(tokens, output, outputs), panel_at(job->input, input) + (size_t)word * PANEL,
                   .is_first = index == 0, .from_zero = split > 0 && index == 0};
    float *sums = split ? job->later_sums + (split - 1) * sums_per_split(job) : args->weight_grad;
    if (args->weight_grad)
        chunk.sums = (Matrix){sums + (size_t)output * job->inputs + input, outputs, inputs, job->inputs, TYPE_F32};
    if (args->bias_grad && input == 0)
        chunk.bias_sums = (split ? sums + (size_t)job->outputs * job->inputs : args->bias_grad) + output;
    return chunk;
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

static Matrix panel_of(Matrix optional, int column)
{
    return optional.data ? matrix_columns(optional, column, MIN(PANEL, optional.columns - column)) : optional;
}

/* `next` is only prefetched: it is the chunk that this thread is likely to take next, if any. */
static void add_chunk(const WeightGrad *job, const Chunk *chunk, const Chunk *next, Word *scratch)
{
    const DataType type = chunk->gradient.type;
    const int depth = depth_words(chunk->gradient.rows, type);
    const Panels gradient = {scratch, chunk->gradient.columns, depth, type};
    ISA_NAME(pack_rows)(gradient, chunk->gradient, 0);
    for (int output = 0; output < gradient.columns && chunk->bias_sums; output += PANEL)
        put_column_sums(chunk->bias_sums + output, gradient, output, !chunk->from_zero);
    if (!chunk->sums.data)
        return;

    const Matrix sums = chunk->sums;
    const size_t panel_step = (size_t)job->input.depth * PANEL;
    Strip strip = {.left_is_panel = true, .next_panel = chunk->input, .depth = depth, .type = type};
    strip.start_stride = strip.sums_stride = sums.stride;
    const int strips = DIVIDE_UP(sums.columns, PANEL) * DIVIDE_UP(sums.rows, PANEL);
    for (int column = 0, done = 0; column < sums.columns; column += PANEL) {
        const bool last = column + PANEL >= sums.columns;
        strip.columns = MIN(PANEL, sums.columns - column);
        strip.panel = strip.next_panel;
        strip.next_panel = !last ? strip.panel + panel_step : next->input ? next->input : strip.panel;
        /* Sums come from memory only for a task's first chunk. */
        const Matrix next_sums = last ? (next->is_first ? panel_of(next->sums, 0) : (Matrix){0})
                                      : (chunk->is_first ? panel_of(sums, column + PANEL) : (Matrix){0});
        for (int output = 0; output < sums.rows; output += PANEL, done++) {
            strip.left = panel_at(gradient, output);
            strip.rows = MIN(PANEL, sums.rows - output);
            strip.sums = matrix_at(sums, output, column);
            strip.start = chunk->from_zero ? NULL : strip.sums;
            strip.prefetch = (Prefetch){share_of_rows(next->gradient, done, strips),
                                        share_of_rows(next_sums, output / PANEL, DIVIDE_UP(sums.rows, PANEL))};
            ISA_NAME(multiply_strip)(&strip);
        }
    }
}

/* A thread goes on to the next task, unless that is where the next thread began. */
static Chunk following_chunk(const WeightGrad *job, int task)
{
    const int64_t next_thread = DIVIDE_UP((int64_t)(task + 1) * job->threads, job->tasks);
    return job->tasks * next_thread / job->threads == task + 1 ? (Chunk){0} : chunk_of(job, task + 1, 0);
}

static void add_block(const void *context, int task, int end, void *scratch)
{
    (void)end;
    Chunk chunk = chunk_of(context, task, 0);
    for (int index = 1; chunk.gradient.data; index++) {
        const Chunk next = chunk_of(context, task, index);
        const Chunk ahead = next.gradient.data ? next : following_chunk(context, task);
        add_chunk(context, &chunk, &ahead, scratch);
        chunk = next;
    }
}

static void add_later_splits(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const WeightGrad *job = context;
    const WeightGradArgs *args = job->args;
    const size_t inputs = job->inputs;
    const int count = (end - first) * job->inputs;
    for (int split = 1; split < job->splits; split++) {
        const float *sums = job->later_sums + (split - 1) * sums_per_split(job);
        for (int i = 0; i < count && args->weight_grad; i += LANES)
            vec_add_to(args->weight_grad + first * inputs + i, vec_load(sums + first * inputs + i, count - i),
                       count - i);
        for (int output = first; output < end && args->bias_grad; output++)
            args->bias_grad[output] += sums[job->outputs * inputs + output];
    }
}

/* Outputs times splits reach SPLIT_OUTPUTS, but a split has at least a chunk. None is empty, which add_later_splits
 * relies on. */
static int count_splits(int outputs, int words)
{
    enum { SPLIT_OUTPUTS = 1024, OUTPUT_UNIT = 64 };
    return MIN(DIVIDE_UP(SPLIT_OUTPUTS, ROUND_UP(outputs, OUTPUT_UNIT)), DIVIDE_UP(words, CHUNK_WORDS));
}

static int count_tasks(const WeightGrad *job, int block_outputs, int block_inputs)
{
    return job->splits * DIVIDE_UP(job->outputs, block_outputs) * DIVIDE_UP(job->inputs, block_inputs);
}

/* Takes the block with which the busiest thread is done soonest. Smaller blocks share out the work more evenly, but
 * each packs its outputs and fetches its inputs, at the cost of about so many multiplications a value. */
static void choose_block(WeightGrad *job)
{
    enum { PACKING = 10, FETCHING = 4, STEP = 16 };
    int64_t least = INT64_MAX;
    for (int across = 1; across <= DIVIDE_UP(job->inputs, PANEL); across *= 2) {
        const int inputs = ROUND_UP(DIVIDE_UP(job->inputs, across), PANEL);
        for (int outputs = MAX_BLOCK_OUTPUTS; outputs >= STEP; outputs -= STEP) {
            const int tasks = count_tasks(job, outputs, inputs);
            const int64_t cost =
                DIVIDE_UP(tasks, job->threads) * ((int64_t)outputs * inputs + PACKING * outputs + FETCHING * inputs);
            if (cost < least) {
                least = cost;
                job->block_outputs = outputs;
                job->block_inputs = inputs;
                job->tasks = tasks;
            }
        }
    }
}

static void weight_grad_by_tiles(Device *device, const WeightGradArgs *args)
{
    WeightGrad job = {args, args->product_grad.columns, args->input.columns, .threads = cpu_threads(device)};
    const DataType type = args->product_grad.type;
    job.input = (Panels){NULL, job.inputs, depth_words(args->input.rows, type), type};
    job.splits = count_splits(job.outputs, job.input.depth);
    choose_block(&job);
    const size_t input_words = panels_words(job.input);
    job.input.words =
        cpu_shared_scratch(device, (input_words + (job.splits - 1) * sums_per_split(&job)) * sizeof(Word));
    if (!job.input.words)
        return;
    job.later_sums = job.input.words + input_words;
    cpu_parallel(device, args->input.rows, PACK_TOKENS, 0, pack_input, &job);
    cpu_parallel(device, job.tasks, 1, sizeof(Word[MAX_BLOCK_OUTPUTS * CHUNK_WORDS]), add_block, &job);
    if (job.splits > 1)
        cpu_parallel_rows(device, job.outputs, job.inputs * job.splits, add_later_splits, &job);
}

static void add_bias_columns(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const WeightGradArgs args = *(const WeightGradArgs *)context;
    for (int r = 0; r < args.product_grad.rows; r++)
        for (int i = first; i < end; i += LANES)
            vec_add_to(args.bias_grad + i, row_load(row_of(args.product_grad, r), i), end - i);
}

static void weight_grad_by_openblas(Device *device, const WeightGradArgs *args)
{
    enum { MOST_BIAS_COLUMNS = 128, LINE_FLOATS = 16 };
    const Matrix sums = matrix_dense(args->weight_grad, args->product_grad.columns, args->input.columns, TYPE_F32);
    if (args->weight_grad)
        openblas_gemm(device,
                      &(Sgemm){sums, args->product_grad, args->input, .left_transposed = true, .accumulate = true});
    const int share = ROUND_UP(DIVIDE_UP(sums.rows, cpu_threads(device)), LINE_FLOATS);
    if (args->bias_grad)
        cpu_parallel(device, sums.rows, MIN(share, MOST_BIAS_COLUMNS), 0, add_bias_columns, args);
}

static void weight_grad(Device *device, const WeightGradArgs *args)
{
    if (cpu_uses_openblas(device, args->product_grad.type))
        weight_grad_by_openblas(device, args);
    else
        weight_grad_by_tiles(device, args);
}

void ISA_NAME(fill_weight_grad)(Kernels *kernels)
{
    kernels->weight_grad = weight_grad;
}
