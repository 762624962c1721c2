/* Attention over whole sentences. A task takes one head of one sentence into float32 scratch memory, where all its
 * small products run from the first-level cache. Backward computes the weights again rather than storing them.
 * Heads that are wholly bfloat16 go to attention_bf16.c instead. */
#include "core/cpu/attention_bf16.h"
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

#include <string.h>

enum { QUERY_BLOCK = 32, PRODUCT_ROWS = 8, HEADS_PER_TASK = 8 };

/* NEON cannot multiply straight from memory, and with one vector its loads would outnumber its products. */
enum { PRODUCT_VECTORS = HAVE_NEON ? 2 : 1 };

/* One head of one segment. Rows of head values are `width` floats long, and rows of scores `span`. The padding holds
 * arbitrary values, which reach only other padding. */
typedef struct Head {
    const AttentionArgs *args;
    AttentionSegment segment;
    int index, size, width, span;
    float *keys_transposed, *values; /* [width, span], and [span, width] or transposed too for backward */
    float *queries, *result;         /* [QUERY_BLOCK, width] */
    float *weights;                  /* [QUERY_BLOCK, span] */
    float *bias;                     /* [2 * span]: the position bias, of key k and query q at keys - 1 + k - q */
    /* With relative positions only. Their table has `offsets` rows, and `offset_span` with the padding. */
    int offsets, offset_span;
    float *table, *table_transposed; /* [offset_span, width] and [width, offset_span] */
    float *by_offset;                /* [QUERY_BLOCK, offset_span] */
    /* Backward only */
    float *table_grad;                   /* optional, and laid out as the table */
    float *bias_grad;                    /* optional, and laid out as the bias */
    float *keys, *key_grad, *value_grad; /* [span, width] */
    float *output_grad;                  /* [QUERY_BLOCK, width] */
    float *score_grad;                   /* [QUERY_BLOCK, span] */
} Head;

static int padded(int count)
{
    return ROUND_UP(count, MAX((int)LANES, (int)PRODUCT_ROWS));
}

static size_t scratch_bytes(const AttentionArgs *args)
{
    if (HAVE_BF16 && attends_in_bf16(args))
        return ISA_NAME(bf16_attention_scratch)(args);
    size_t width = padded(args->queries.columns / args->heads), span = padded(args->ranges.max_keys);
    size_t relative = (3 * width + QUERY_BLOCK) * padded(args->relative_positions.rows);
    return ((5 * width + 2) * span + QUERY_BLOCK * (3 * width + 2 * span) + relative) * sizeof(float);
}

/* Without scratch memory. */
static ALWAYS_INLINE Head locate_head(const AttentionArgs *args, int number)
{
    return (Head){args, args->ranges.segments[number / args->heads], number % args->heads,
                  args->queries.columns / args->heads};
}

static Head head_at(float *scratch, const AttentionArgs *args, int number)
{
    Head head = locate_head(args, number);
    size_t width = head.width = padded(head.size), span = head.span = padded(head.segment.keys);
    head.keys_transposed = scratch;
    head.values = head.keys_transposed + width * span;
    head.queries = head.values + width * span;
    head.result = head.queries + QUERY_BLOCK * width;
    head.weights = head.result + QUERY_BLOCK * width;
    head.keys = head.weights + QUERY_BLOCK * span;
    head.key_grad = head.keys + width * span;
    head.value_grad = head.key_grad + width * span;
    head.output_grad = head.value_grad + width * span;
    head.score_grad = head.output_grad + QUERY_BLOCK * width;
    head.bias = head.score_grad + QUERY_BLOCK * span;
    head.offsets = args->relative_positions.rows;
    size_t offset_span = head.offset_span = padded(head.offsets);
    head.table = head.bias + 2 * span;
    head.table_transposed = head.table + offset_span * width;
    head.by_offset = head.table_transposed + offset_span * width;
    return head;
}

static ALWAYS_INLINE Matrix query_rows(const Head *head, Matrix matrix, int first, int count)
{
    return matrix_columns(matrix_rows(matrix, head->segment.first_query + first, count), head->index * head->size,
                          head->size);
}

static ALWAYS_INLINE Matrix key_rows(const Head *head, Matrix matrix)
{
    return matrix_columns(matrix_rows(matrix, head->segment.first_key, head->segment.keys), head->index * head->size,
                          head->size);
}

static void load_rows(float *to, int stride, Matrix from, float scale)
{
    for (int r = 0; r < from.rows; r++)
        for (int i = 0; i < from.columns; i += LANES)
            vec_store(to + (size_t)r * stride + i, row_load(row_of(from, r), i) * scale, LANES);
}

static void load_transposed(float *to, int stride, Matrix from)
{
    for (int r = 0; r < from.rows; r += LANES) {
        for (int column = 0; column < from.columns; column += LANES) {
            Vec square[LANES];
            UNROLL
            for (int i = 0; i < LANES; i++)
                square[i] = row_load(row_of(from, MIN(r + i, from.rows - 1)), column);
            vec_transpose(square);
            UNROLL
            for (int i = 0; i < LANES; i++)
                vec_store(to + (size_t)(column + i) * stride + r, square[i], LANES);
        }
    }
}

static void store_rows(Matrix to, const float *from, int stride, float scale, bool accumulate)
{
    for (int r = 0; r < to.rows; r++)
        for (int i = 0; i < to.columns; i += LANES)
            row_put(row_of(to, r), i, vec_load(from + (size_t)r * stride + i, LANES) * scale, accumulate);
}

typedef struct Left {
    const float *values;
    size_t row_step, depth_step;
} Left;

/* PRODUCT_ROWS by PRODUCT_VECTORS of a product. `stride` is that of `to` and of `right`. */
static ALWAYS_INLINE void product_tile(float *to, Left left, const float *right, int stride, int depth, bool accumulate)
{
    Vec sums[PRODUCT_ROWS][PRODUCT_VECTORS];
    UNROLL
    for (int r = 0; r < PRODUCT_ROWS; r++) {
        UNROLL
        for (int v = 0; v < PRODUCT_VECTORS; v++)
            sums[r][v] = accumulate ? vec_load(to + r * stride + v * LANES, LANES) : (Vec){0};
    }
    for (int k = 0; k < depth; k++, left.values += left.depth_step, right += stride) {
        UNROLL
        for (int r = 0; r < PRODUCT_ROWS; r++) {
            UNROLL
            for (int v = 0; v < PRODUCT_VECTORS; v++)
                sums[r][v] =
                    vec_fma_scalar(left.values[r * left.row_step], vec_load(right + v * LANES, LANES), sums[r][v]);
        }
    }
    UNROLL
    for (int r = 0; r < PRODUCT_ROWS; r++) {
        UNROLL
        for (int v = 0; v < PRODUCT_VECTORS; v++)
            vec_store(to + r * stride + v * LANES, sums[r][v], LANES);
    }
}

/* to[rows, columns] = left[rows, depth] * right[depth, columns], in whole tiles. `columns` is the stride of both. */
static void product(float *to, Left left, const float *right, int rows, int columns, int depth, bool accumulate)
{
    for (int row = 0; row < rows; row += PRODUCT_ROWS, left.values += PRODUCT_ROWS * left.row_step)
        for (int column = 0; column < columns; column += PRODUCT_VECTORS * LANES)
            product_tile(to + (size_t)row * columns + column, left, right + column, columns, depth, accumulate);
}

static void load_positions(const Head *head)
{
    const AttentionArgs *args = head->args;
    if (head->offsets) {
        load_rows(head->table, head->width, args->relative_positions, 1);
        load_transposed(head->table_transposed, head->offset_span, args->relative_positions);
    }
    const int keys = head->segment.keys;
    for (int i = 0; i < 2 * keys - 1 && args->position_bias.data; i++)
        head->bias[i] = *(const float *)matrix_at(args->position_bias, args->ranges.max_keys - keys + i, head->index);
}

static void add_floats(float *to, const float *from, int count)
{
    for (int i = 0; i < count; i += LANES)
        vec_add_to(to + i, vec_load(from + i, count - i), count - i);
}

static int offset_row(const Head *head, int query, int key)
{
    return MIN(MAX(head->offsets / 2 + key - query, 0), head->offsets - 1);
}

/* Adds to the score of each query and key the product of the query's `rows` with their relative position. */
static void add_relative_scores(const Head *head, float *scores, const float *rows, int first, int count)
{
    product(head->by_offset, (Left){rows, head->width, 1}, head->table_transposed, count, head->offset_span, head->size,
            false);
    for (int q = 0; q < count; q++)
        for (int k = 0; k < head->segment.keys; k++)
            scores[q * head->span + k] += head->by_offset[q * head->offset_span + offset_row(head, first + q, k)];
}

/* Sums each query's weights by the row of their relative position. */
static void sum_by_offset(const Head *head, const float *weights, int first, int count)
{
    memset(head->by_offset, 0, sizeof(float) * QUERY_BLOCK * head->offset_span);
    for (int q = 0; q < count; q++)
        for (int k = 0; k < head->segment.keys; k++)
            head->by_offset[q * head->offset_span + offset_row(head, first + q, k)] += weights[q * head->span + k];
}

/* Adds to the result the relative positions, mixed by these weights. It leaves their sums in by_offset. */
static void mix_relative_positions(const Head *head, const float *weights, int first, int count)
{
    sum_by_offset(head, weights, first, count);
    product(head->result, (Left){head->by_offset, head->offset_span, 1}, head->table, count, head->width, head->offsets,
            true);
}

/* Loads a block of scaled queries and computes their attention weights, before dropout. */
static void compute_weights(const Head *head, int first, int count)
{
    const AttentionArgs *args = head->args;
    load_rows(head->queries, head->width, query_rows(head, args->queries, first, count), args->scale);
    product(head->weights, (Left){head->queries, head->width, 1}, head->keys_transposed, count, head->span, head->size,
            false);
    const int keys = head->segment.keys;
    for (int q = 0; q < count && args->position_bias.data; q++)
        add_floats(head->weights + q * head->span, head->bias + keys - 1 - (first + q), keys);
    if (head->offsets)
        add_relative_scores(head, head->weights, head->queries, first, count);
    for (int q = 0; q < count; q++)
        softmax_padded(head->weights + q * head->span, args->ranges.causal ? first + q + 1 : keys, head->span);
}

static void attend(const Head *head)
{
    const AttentionArgs *args = head->args;
    const int keys = head->segment.keys;
    load_transposed(head->keys_transposed, head->span, key_rows(head, args->keys));
    load_rows(head->values, head->width, key_rows(head, args->values), 1);
    load_positions(head);
    for (int first = 0; first < head->segment.queries; first += QUERY_BLOCK) {
        int count = MIN(QUERY_BLOCK, head->segment.queries - first);
        compute_weights(head, first, count);
        for (int q = 0; q < count && args->dropout.threshold; q++) {
            Mask mask = mask_of(&args->dropout, head->segment.first_query + first + q);
            float *weights = head->weights + q * head->span;
            for (int k = 0; k < keys; k += LANES)
                vec_store(weights + k, mask_apply(mask, head->index * HEAD_FEATURES + k, vec_load(weights + k, LANES)),
                          LANES);
        }
        product(head->result, (Left){head->weights, head->span, 1}, head->values, count, head->width, keys, false);
        if (head->offsets)
            mix_relative_positions(head, head->weights, first, count);
        store_rows(query_rows(head, args->output, first, count), head->result, head->width, 1, false);
    }
}

/* The arguments, cut down to one head of one segment. */
static ALWAYS_INLINE AttentionArgs args_of_head(const Head *head)
{
    AttentionArgs args = *head->args;
    const AttentionSegment segment = head->segment;
    args.queries = query_rows(head, args.queries, 0, segment.queries);
    args.keys = key_rows(head, args.keys);
    args.values = key_rows(head, args.values);
    args.output = query_rows(head, args.output, 0, segment.queries);
    if (args.dropout.threshold)
        args.dropout.row_keys += segment.first_query;
    if (args.position_bias.data)
        args.position_bias = matrix_columns(
            matrix_rows(args.position_bias, args.ranges.max_keys - segment.keys, 2 * segment.keys - 1), head->index, 1);
    return args;
}

static void prefetch_head(const AttentionArgs *args, int number)
{
    if (number >= args->ranges.count * args->heads)
        return;
    const Head head = locate_head(args, number);
    prefetch_rows(key_rows(&head, args->keys));
    prefetch_rows(key_rows(&head, args->values));
    prefetch_rows(query_rows(&head, args->queries, 0, head.segment.queries));
    prefetch_rows(query_rows(&head, args->output, 0, head.segment.queries));
}

static void attention_heads(const void *context, int first, int end, void *scratch)
{
    for (int number = first; number < end; number++) {
        prefetch_head(context, number + 1);
        if (HAVE_BF16 && attends_in_bf16(context)) {
            const Head head = locate_head(context, number);
            const AttentionArgs args = args_of_head(&head);
            ISA_NAME(attend_bf16)(&args, head.index, scratch);
        } else {
            const Head head = head_at(scratch, context, number);
            attend(&head);
        }
    }
}

static int heads_per_task(const Device *device, const AttentionArgs *args)
{
    int heads = args->ranges.count * args->heads;
    return heads >= 4 * HEADS_PER_TASK * cpu_threads(device) ? HEADS_PER_TASK : 1;
}

static void attention(Device *device, const AttentionArgs *args)
{
    cpu_parallel(device, args->ranges.count * args->heads, heads_per_task(device, args), scratch_bytes(args),
                 attention_heads, args);
}

/* Turns the gradient of one query's weights after dropout into that of its scores, and applies dropout to the
 * weights. */
static ALWAYS_INLINE void softmax_grad(float *grad, float *weights, int keys, Mask mask, int first_feature)
{
    Vec sum = {0};
    for (int k = 0; k < keys; k += LANES) {
        Vec dropped = mask_apply(mask, first_feature + k, vec_load(weights + k, LANES));
        sum = vec_fma(dropped, vec_load(grad + k, LANES), sum);
    }
    float mean = vec_sum(sum);
    for (int k = 0; k < keys; k += LANES) {
        Vec weight = vec_load(weights + k, LANES), dropped = mask_apply(mask, first_feature + k, weight);
        vec_store(grad + k, dropped * vec_load(grad + k, LANES) - weight * mean, LANES);
        vec_store(weights + k, dropped, LANES);
    }
}

/* The table serves as keys and as values, so it has a gradient from each use. */
static void relative_positions_backward(const Head *head, int first, int count)
{
    mix_relative_positions(head, head->score_grad, first, count);
    if (!head->table_grad)
        return;
    const Left sums = {head->by_offset, 1, head->offset_span};
    product(head->table_grad, sums, head->queries, head->offsets, head->width, count, first > 0);
    sum_by_offset(head, head->weights, first, count);
    product(head->table_grad, sums, head->output_grad, head->offsets, head->width, count, true);
}

static void attend_backward(const Head *head, const AttentionGradArgs *grads)
{
    const AttentionArgs *args = head->args;
    const int keys = head->segment.keys, width = head->width, span = head->span;
    load_transposed(head->keys_transposed, span, key_rows(head, args->keys));
    load_transposed(head->values, span, key_rows(head, args->values));
    load_rows(head->keys, width, key_rows(head, args->keys), 1);
    load_positions(head);
    for (int first = 0; first < head->segment.queries; first += QUERY_BLOCK) {
        int count = MIN(QUERY_BLOCK, head->segment.queries - first);
        compute_weights(head, first, count);
        load_rows(head->output_grad, width, query_rows(head, args->output, first, count), 1);
        product(head->score_grad, (Left){head->output_grad, width, 1}, head->values, count, span, head->size, false);
        if (head->offsets)
            add_relative_scores(head, head->score_grad, head->output_grad, first, count);
        for (int q = 0; q < count; q++)
            softmax_grad(head->score_grad + q * span, head->weights + q * span, keys,
                         mask_of(&args->dropout, head->segment.first_query + first + q), head->index * HEAD_FEATURES);
        for (int q = 0; q < count && head->bias_grad; q++)
            add_floats(head->bias_grad + keys - 1 - (first + q), head->score_grad + q * span, keys);
        product(head->value_grad, (Left){head->weights, 1, span}, head->output_grad, keys, width, count, first > 0);
        product(head->key_grad, (Left){head->score_grad, 1, span}, head->queries, keys, width, count, first > 0);
        product(head->result, (Left){head->score_grad, span, 1}, head->keys, count, width, keys, false);
        if (head->offsets)
            relative_positions_backward(head, first, count);
        store_rows(query_rows(head, grads->query_grad, first, count), head->result, width, args->scale,
                   grads->accumulate);
    }
    store_rows(key_rows(head, grads->key_grad), head->key_grad, width, 1, grads->accumulate);
    store_rows(key_rows(head, grads->value_grad), head->value_grad, width, 1, grads->accumulate);
}

/* The gradient of either kind of position is summed within each head of each segment, and then over the segments in
 * order. */
typedef struct AttentionGrad {
    const AttentionGradArgs *args;
    float *bias_sums;  /* [segments, heads, the bias's rows], or NULL */
    Matrix table_sums; /* optional: [segments * heads, the relative positions' rows * head size] */
} AttentionGrad;

static float *bias_sums_of(const AttentionGrad *job, int number)
{
    return job->bias_sums + (size_t)number * job->args->position_bias_grad.rows;
}

static void add_bias_sums(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const AttentionGrad *job = context;
    const AttentionArgs *args = &job->args->forward;
    for (int head = first; head < end; head++) {
        for (int s = 0; s < args->ranges.count; s++) {
            const int keys = args->ranges.segments[s].keys;
            const float *sums = bias_sums_of(job, s * args->heads + head);
            for (int i = 0; i < 2 * keys - 1; i++)
                *(float *)matrix_at(job->args->position_bias_grad, args->ranges.max_keys - keys + i, head) += sums[i];
        }
    }
}

static void add_table_sums(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const AttentionGrad *job = context;
    const Matrix grad = job->args->relative_positions_grad;
    for (int number = 0; number < job->table_sums.rows; number++)
        add_floats(matrix_at(grad, first, 0), matrix_at(job->table_sums, number, first * grad.columns),
                   (end - first) * grad.columns);
}

/* Optional, zeroed, and laid out as Head.bias. */
static Matrix start_bias_sums(const AttentionGrad *job, int number, int keys)
{
    if (!job->bias_sums)
        return (Matrix){0};
    const Matrix sums = matrix_dense(bias_sums_of(job, number), 2 * keys - 1, 1, TYPE_F32);
    memset(sums.data, 0, matrix_bytes(sums));
    return sums;
}

static void head_grad(const AttentionGrad *job, int number, float *scratch)
{
    Head head = head_at(scratch, &job->args->forward, number);
    head.bias_grad = start_bias_sums(job, number, head.segment.keys).data;
    if (job->table_sums.data)
        head.table_grad = head.by_offset + QUERY_BLOCK * head.offset_span;
    attend_backward(&head, job->args);
    if (job->table_sums.data)
        store_rows(matrix_dense(matrix_at(job->table_sums, number, 0), head.offsets, head.size, TYPE_F32),
                   head.table_grad, head.width, 1, false);
}

static ALWAYS_INLINE void head_grad_in_bf16(const AttentionGrad *job, int number, void *scratch)
{
    const AttentionGradArgs *all = job->args;
    const Head head = locate_head(&all->forward, number);
    const AttentionGradArgs args = {args_of_head(&head),
                                    query_rows(&head, all->query_grad, 0, head.segment.queries),
                                    key_rows(&head, all->key_grad),
                                    key_rows(&head, all->value_grad),
                                    all->accumulate,
                                    start_bias_sums(job, number, head.segment.keys)};
    ISA_NAME(attend_bf16_backward)(&args, head.index, scratch);
}

static void attention_grad_heads(const void *context, int first, int end, void *scratch)
{
    const AttentionGrad *job = context;
    for (int number = first; number < end; number++) {
        prefetch_head(&job->args->forward, number + 1);
        if (HAVE_BF16 && attends_in_bf16(&job->args->forward))
            head_grad_in_bf16(job, number, scratch);
        else
            head_grad(job, number, scratch);
    }
}

static void attention_grad(Device *device, const AttentionGradArgs *args)
{
    const AttentionArgs *forward = &args->forward;
    AttentionGrad job = {args};
    if (args->position_bias_grad.data)
        job.bias_sums = cpu_shared_scratch(device, forward->ranges.count * matrix_bytes(args->position_bias_grad));
    const Matrix table_grad = args->relative_positions_grad;
    const int heads = forward->ranges.count * forward->heads;
    if (table_grad.data)
        job.table_sums = matrix_dense(cpu_shared_scratch(device, heads * matrix_bytes(table_grad)), heads,
                                      table_grad.rows * table_grad.columns, TYPE_F32);
    cpu_parallel(device, heads, heads_per_task(device, forward), scratch_bytes(forward), attention_grad_heads, &job);
    if (job.bias_sums)
        cpu_parallel(device, forward->heads, 1, 0, add_bias_sums, &job);
    if (job.table_sums.data)
        cpu_parallel(device, table_grad.rows, 1, 0, add_table_sums, &job);
}

void ISA_NAME(fill_attention)(Kernels *kernels)
{
    kernels->attention = attention;
    kernels->attention_grad = attention_grad;
}
