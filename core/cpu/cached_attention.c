/* Attention over the KV cache, for decoding. Each segment has a few queries, and reads its keys and values in place
 * from the rows of the cache that key_rows lists. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

#include <string.h>

enum { MAX_VALUE_VECTORS = 4 };

/* One query and the cache rows that it attends to. Below, `fast` is a compile-time constant that says that each head is
 * a whole number of float32 vectors. */
typedef struct Query {
    const AttentionArgs *args;
    int row, keys, span, head_size;
    size_t *key_offsets, *value_offsets; /* [span], in elements; past `keys` they repeat the last */
    float *weights;                      /* [heads, span] */
} Query;

/* From `column` of the row at `offset`, and no further than `end`. */
static ALWAYS_INLINE Vec load_at(Matrix matrix, size_t offset, int column, int end, bool fast)
{
    if (fast)
        return vec_load((const float *)matrix.data + column + offset, LANES);
    return row_load((Row){(char *)matrix.data + offset * type_size(matrix.type), end, is_bf16(matrix.type)}, column);
}

/* LANES keys at a time: their cache misses overlap, and one reduction gives all of their sums. */
static ALWAYS_INLINE void score_head(const Query *q, int head, bool fast)
{
    const Matrix queries = q->args->queries, keys = q->args->keys;
    const int first = head * q->head_size, end = first + q->head_size;
    for (int key = 0; key < q->keys; key += LANES) {
        Vec sums[LANES];
        UNROLL
        for (int k = 0; k < LANES; k++)
            sums[k] = (Vec){0};
        for (int i = first; i < end; i += LANES) {
            const Vec query = load_at(queries, (size_t)q->row * queries.stride, i, end, fast);
            UNROLL
            for (int k = 0; k < LANES; k++)
                sums[k] = vec_fma(query, load_at(keys, q->key_offsets[key + k], i, end, fast), sums[k]);
        }
        vec_store(q->weights + head * q->span + key, vec_sum_each(sums) * q->args->scale, LANES);
    }
}

/* The keys up to and including this one all have the first row of relative positions that the query uses. */
static int last_far_key(const Query *q)
{
    return MAX(q->keys - 1 - q->args->relative_positions.rows / 2, 0);
}

static Row relative_position(const Query *q, int key)
{
    const Matrix table = q->args->relative_positions;
    return row_of(table, table.rows / 2 + key - (q->keys - 1));
}

/* One vector of the relative positions, mixed by a head's weights. */
static Vec mix_relative_positions(const Query *q, const float *weights, int column)
{
    const int far = last_far_key(q);
    float far_weight = 0;
    for (int key = 0; key <= far; key++)
        far_weight += weights[key];
    Vec sum = row_load(relative_position(q, far), column) * far_weight;
    for (int key = far + 1; key < q->keys; key++)
        sum = vec_fma(vec_splat(weights[key]), row_load(relative_position(q, key), column), sum);
    return sum;
}

static ALWAYS_INLINE void mix_vectors(const Query *q, int head, int column, int vectors, bool fast)
{
    const Matrix values = q->args->values;
    const float *weights = q->weights + head * q->span;
    const int end = (head + 1) * q->head_size;
    Vec sums[MAX_VALUE_VECTORS] = {0};
    if (q->args->relative_positions.data) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = mix_relative_positions(q, weights, column - head * q->head_size + v * LANES);
    }
    for (int k = 0; k < q->keys; k++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = vec_fma(vec_splat(weights[k]),
                              load_at(values, q->value_offsets[k], column + v * LANES, end, fast), sums[v]);
    }
    Row output = row_of(q->args->output, q->row);
    output.size = end;
    UNROLL
    for (int v = 0; v < vectors; v++)
        row_store(output, column + v * LANES, sums[v]);
}

static ALWAYS_INLINE void mix_head(const Query *q, int head, bool fast)
{
    int column = head * q->head_size;
    const int end = column + q->head_size;
    UNROLL
    for (int vectors = MAX_VALUE_VECTORS; vectors > 0; vectors /= 2)
        for (; column + (vectors - 1) * LANES < end; column += vectors * LANES)
            mix_vectors(q, head, column, vectors, fast);
}

static void add_position_bias(const Query *q)
{
    const AttentionArgs *args = q->args;
    const float *bias = matrix_at(args->position_bias, args->ranges.max_keys - q->keys, 0);
    for (int k = 0; k < q->keys; k++)
        for (int h = 0; h < args->heads; h++)
            q->weights[h * q->span + k] += *bias++;
}

static void add_relative_scores(const Query *q, int head)
{
    const Row query = row_of(matrix_columns(q->args->queries, head * q->head_size, q->head_size), q->row);
    for (int key = last_far_key(q), done = 0; key < q->keys; key++) {
        Vec sum = {0};
        for (int i = 0; i < q->head_size; i += LANES)
            sum = vec_fma(row_load(query, i), row_load(relative_position(q, key), i), sum);
        for (const float score = vec_sum(sum) * q->args->scale; done <= key; done++)
            q->weights[head * q->span + done] += score;
    }
}

/* Each stage runs over all of the heads, so that their dependency chains overlap. */
static ALWAYS_INLINE void attend(const Query *q, bool fast)
{
    const AttentionArgs *args = q->args;
    for (int h = 0; h < args->heads; h++)
        score_head(q, h, fast);
    if (args->position_bias.data)
        add_position_bias(q);
    for (int h = 0; h < args->heads && args->relative_positions.data; h++)
        add_relative_scores(q, h);
    for (int h = 0; h < args->heads; h++)
        softmax_padded(q->weights + h * q->span, q->keys, q->span);
    for (int h = 0; h < args->heads && args->weights.data; h++)
        memcpy(matrix_at(args->weights, q->row, h * args->ranges.max_keys), q->weights + h * q->span,
               q->keys * sizeof(float));
    for (int h = 0; h < args->heads; h++)
        mix_head(q, h, fast);
}

static void attend_segments(const void *context, int first, int end, void *scratch)
{
    const AttentionArgs args = *(const AttentionArgs *)context;
    const int head_size = args.queries.columns / args.heads;
    const bool fast = head_size % LANES == 0 && args.queries.type == TYPE_F32 && args.keys.type == TYPE_F32 &&
                      args.values.type == TYPE_F32;
    for (int s = first; s < end; s++) {
        const AttentionSegment segment = args.ranges.segments[s];
        const int span = ROUND_UP(segment.keys, LANES);
        size_t *offsets = scratch;
        Query q = {&args,          segment.first_query,          segment.keys, span, head_size, offsets,
                   offsets + span, (float *)(offsets + 2 * span)};
        for (int k = 0; k < span; k++) {
            const size_t row = args.ranges.key_rows[segment.first_key + MIN(k, segment.keys - 1)];
            q.key_offsets[k] = row * args.keys.stride;
            q.value_offsets[k] = row * args.values.stride;
        }
        for (; q.row < segment.first_query + segment.queries; q.row++) {
            if (fast)
                attend(&q, true);
            else
                attend(&q, false);
        }
    }
}

static void cached_attention(Device *device, const AttentionArgs *args)
{
    size_t scratch_bytes = (2 * sizeof(size_t) + args->heads * sizeof(float)) * ROUND_UP(args->ranges.max_keys, LANES);
    int grain = DIVIDE_UP(args->ranges.count, 4 * cpu_threads(device));
    cpu_parallel(device, args->ranges.count, grain, scratch_bytes, attend_segments, args);
}

void ISA_NAME(fill_cached_attention)(Kernels *kernels)
{
    kernels->cached_attention = cached_attention;
}
