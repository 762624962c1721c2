/* Attention over the KV cache, for decoding. Each segment has a few queries, and reads its keys and values in place
 * from the rows of the cache that key_rows lists.
 *
 * A batch's cache is far larger than the processor's, and its rows are scattered. So while one sentence is computed,
 * the rows of the next are prefetched. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

#include <string.h>

/* Keys and values are read two vectors at a time, since that is what one load of bfloat16 holds. */
enum { PAIR = 2 * LANES, MAX_VALUE_PAIRS = HAVE_NEON ? 8 : 2, CACHE_LINE = 64 };

/* NEON takes as long to widen a vector as to multiply it. So where a beam's queries have the same keys, this many of
 * them share each load. That changes no sum. */
enum { GROUP = HAVE_NEON ? 4 : 1 };

/* A compile-time constant below. In the first two, each head is a whole number of pairs. */
typedef enum Format { WHOLE_F32, WHOLE_BF16, ANY_FORMAT } Format;

/* The cache rows that the next sentence will read. */
typedef struct Lookahead {
    Matrix keys, values; /* the task's columns */
    int32_t *rows;
    int count, done;
    int stage, stages; /* the prefetches are spread evenly over this many stages of a head of a query */
} Lookahead;

/* One query, the cache rows that it attends to, and the heads that the task computes. A function that takes a `count`
 * handles so many consecutive ones, which differ only in their row and their own scratch memory. */
typedef struct Query {
    const AttentionArgs *args;
    int first_head, end_head, head_size;
    int row, keys, span;
    size_t *key_offsets, *value_offsets; /* [span], in bytes; past `keys` they repeat the last */
    float *weights;                      /* its own, [heads, span] */
    float *features;                     /* its own: one head of the query, in the order of load_pair */
} Query;

typedef struct Pair {
    Vec first, second;
} Pair;

static ALWAYS_INLINE Pair pair_of_row(Row row, int column)
{
    return (Pair){row_load(row, column), column + LANES < row.size ? row_load(row, column + LANES) : (Vec){0}};
}

/* From `column` of the row at `offset`, and no further than `end`. WHOLE_BF16 gives the even columns and then the odd
 * ones, which takes no shuffle. */
static ALWAYS_INLINE Pair load_pair(Matrix matrix, size_t offset, ptrdiff_t column, int end, Format format)
{
    void *row = (char *)matrix.data + offset;
    if (format == WHOLE_F32)
        return (Pair){vec_load((float *)row + column, LANES), vec_load((float *)row + column + LANES, LANES)};
    if (format == ANY_FORMAT)
        return pair_of_row((Row){row, end, matrix.type == TYPE_BF16}, (int)column);
    const UVec words = (UVec)vec_load((const void *)((uint16_t *)row + column), LANES);
    return (Pair){(Vec)(words << 16), (Vec)(words & 0xffff0000U)};
}

/* From the columns' own order to that of load_pair. A zip rotates the bits of an index by one. */
static ALWAYS_INLINE Pair to_load_order(Pair pair, Format format)
{
    UNROLL
    for (int zips = 0; zips < __builtin_ctz(LANES); zips++)
        if (format == WHOLE_BF16)
            vec_zip(pair.first, pair.second, &pair.first, &pair.second);
    return pair;
}

static ALWAYS_INLINE Pair from_load_order(Pair pair, Format format)
{
    if (format == WHOLE_BF16)
        vec_zip(pair.first, pair.second, &pair.first, &pair.second);
    return pair;
}

static ALWAYS_INLINE void load_features(const Query *q, int head, Format format)
{
    const Row row = row_of(matrix_columns(q->args->queries, head * q->head_size, q->head_size), q->row);
    for (int i = 0; i < row.size; i += PAIR) {
        const Pair pair = to_load_order(pair_of_row(row, i), format);
        vec_store(q->features + i, pair.first, LANES);
        vec_store(q->features + i + LANES, pair.second, LANES);
    }
}

/* LANES keys at a time, so that one reduction gives all of their sums. */
static ALWAYS_INLINE void score_head(const Query *q, int count, int head, Format format)
{
    const Matrix keys = q->args->keys;
    const int first = head * q->head_size, end = first + q->head_size;
    for (int j = 0; j < count; j++)
        load_features(q + j, head, format);
    for (int key = 0; key < q->keys; key += LANES) {
        Vec sums[GROUP][LANES];
        UNROLL
        for (int k = 0; k < count * LANES; k++)
            sums[k / LANES][k % LANES] = (Vec){0};
        for (ptrdiff_t i = 0; i < q->head_size; i += PAIR) {
            UNROLL
            for (int k = 0; k < LANES; k++) {
                const Pair pair = load_pair(keys, q->key_offsets[key + k], first + i, end, format);
                UNROLL
                for (int j = 0; j < count; j++) {
                    sums[j][k] = vec_fma(vec_load(q[j].features + i, LANES), pair.first, sums[j][k]);
                    sums[j][k] = vec_fma(vec_load(q[j].features + i + LANES, LANES), pair.second, sums[j][k]);
                }
            }
        }
        UNROLL
        for (int j = 0; j < count; j++)
            vec_store(q[j].weights + head * q->span + key, vec_sum_each(sums[j]) * q->args->scale, LANES);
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

static ALWAYS_INLINE void finish_vector(const Query *q, int head, int column, Vec sum)
{
    Row output = row_of(q->args->output, q->row);
    output.size = (head + 1) * q->head_size;
    if (column >= output.size)
        return;
    if (q->args->relative_positions.data)
        sum += mix_relative_positions(q, q->weights + head * q->span, column - head * q->head_size);
    row_store(output, column, sum);
}

static ALWAYS_INLINE void mix_pairs(const Query *q, int count, int head, int column, int pairs, Format format)
{
    const Matrix values = q->args->values;
    const int end = (head + 1) * q->head_size;
    Pair sums[MAX_VALUE_PAIRS] = {0}; /* [count, pairs] */
    for (int k = 0; k < q->keys; k++) {
        UNROLL
        for (int p = 0; p < pairs; p++) {
            const Pair pair = load_pair(values, q->value_offsets[k], column + p * PAIR, end, format);
            UNROLL
            for (int j = 0; j < count; j++) {
                const float weight = (q[j].weights + head * q->span)[k];
                Pair *sum = &sums[j * pairs + p];
                *sum = (Pair){vec_fma_scalar(weight, pair.first, sum->first),
                              vec_fma_scalar(weight, pair.second, sum->second)};
            }
        }
    }
    UNROLL
    for (int i = 0; i < count * pairs; i++) {
        const Pair sum = from_load_order(sums[i], format);
        finish_vector(q + i / pairs, head, column + i % pairs * PAIR, sum.first);
        finish_vector(q + i / pairs, head, column + i % pairs * PAIR + LANES, sum.second);
    }
}

static ALWAYS_INLINE void mix_head(const Query *q, int count, int head, Format format)
{
    int column = head * q->head_size;
    const int end = column + q->head_size;
    UNROLL
    for (int pairs = MAX_VALUE_PAIRS / count; pairs > 0; pairs /= 2)
        for (; column + (pairs - 1) * PAIR < end; column += pairs * PAIR)
            mix_pairs(q, count, head, column, pairs, format);
}

static void add_position_bias(const Query *q)
{
    const AttentionArgs *args = q->args;
    const float *bias = matrix_at(args->position_bias, args->ranges.max_keys - q->keys, 0);
    for (int k = 0; k < q->keys; k++, bias += args->heads)
        for (int h = q->first_head; h < q->end_head; h++)
            q->weights[h * q->span + k] += bias[h];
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

static void prefetch_share(Lookahead *ahead, int stages)
{
    const size_t bytes = ahead->keys.columns * type_size(ahead->keys.type);
    ahead->stage += stages;
    const int64_t due = (int64_t)ahead->count * ahead->stage;
    for (; (int64_t)ahead->done * ahead->stages < due; ahead->done++) {
        const int row = ahead->rows[ahead->done];
        const char *key = matrix_at(ahead->keys, row, 0), *value = matrix_at(ahead->values, row, 0);
        for (size_t at = 0; at < bytes; at += CACHE_LINE) {
            __builtin_prefetch(key + at, 0, 2);
            __builtin_prefetch(value + at, 0, 2);
        }
    }
}

static ALWAYS_INLINE void scores_to_weights(const Query *q)
{
    const AttentionArgs *args = q->args;
    const int first = q->first_head, end = q->end_head;
    if (args->position_bias.data)
        add_position_bias(q);
    for (int h = first; h < end && args->relative_positions.data; h++)
        add_relative_scores(q, h);
    for (int h = first; h < end; h++)
        softmax_padded(q->weights + h * q->span, q->keys, q->span);
    for (int h = first; h < end && args->weights.data; h++)
        memcpy(matrix_at(args->weights, q->row, h * args->ranges.max_keys), q->weights + h * q->span,
               q->keys * sizeof(float));
}

/* Each stage runs over all of the heads, so that their dependency chains overlap. */
static ALWAYS_INLINE void attend(const Query *q, int count, Lookahead *ahead, Format format)
{
    for (int h = q->first_head; h < q->end_head; h++) {
        prefetch_share(ahead, count);
        score_head(q, count, h, format);
    }
    for (int j = 0; j < count; j++)
        scores_to_weights(q + j);
    for (int h = q->first_head; h < q->end_head; h++) {
        prefetch_share(ahead, count);
        mix_head(q, count, h, format);
    }
}

/* From the query's row to the one before `end`. */
static ALWAYS_INLINE void attend_rows(Query *q, int end, Lookahead *ahead, Format format)
{
    for (; GROUP > 1 && format != ANY_FORMAT && q->row + GROUP <= end; q->row += GROUP) {
        Query group[GROUP];
        for (int j = 0; j < GROUP; j++) {
            group[j] = *q;
            group[j].row += j;
            group[j].weights += (size_t)j * q->args->heads * q->span;
            group[j].features += j * q->head_size;
        }
        attend(group, GROUP, ahead, format);
    }
    for (; q->row < end; q->row++)
        attend(q, 1, ahead, format);
}

static void attend_segment(Query *q, AttentionSegment segment, Lookahead *ahead)
{
    const AttentionArgs *args = q->args;
    q->row = segment.first_query;
    q->keys = segment.keys;
    q->span = ROUND_UP(segment.keys, LANES);
    for (int k = 0; k < q->span; k++) {
        const size_t row = args->ranges.key_rows[segment.first_key + MIN(k, segment.keys - 1)];
        q->key_offsets[k] = row * args->keys.stride * type_size(args->keys.type);
        q->value_offsets[k] = row * args->values.stride * type_size(args->values.type);
    }
    const int end = q->row + segment.queries;
    if (q->head_size % PAIR != 0 || args->keys.type != args->values.type)
        attend_rows(q, end, ahead, ANY_FORMAT);
    else if (args->keys.type == TYPE_F32)
        attend_rows(q, end, ahead, WHOLE_F32);
    else
        attend_rows(q, end, ahead, WHOLE_BF16);
}

/* The hypotheses of one sentence are neighbours, start with the same row, and share most of the others. Lists the rows
 * of the sentence that begins at segment `first`, or as many as fit, and returns where it ends. */
static int look_ahead(Lookahead *ahead, AttentionRanges ranges, int first, int end)
{
    const int32_t *before = ranges.key_rows;
    int s = first;
    ahead->count = ahead->done = ahead->stage = 0;
    for (int before_keys = 0; s < end; before_keys = ranges.segments[s++].keys) {
        const int32_t *rows = ranges.key_rows + ranges.segments[s].first_key;
        if (s > first && rows[0] != before[0])
            break;
        for (int k = 0; k < ranges.segments[s].keys && ahead->count < 2 * ranges.max_keys; k++)
            if (k >= before_keys || rows[k] != before[k])
                ahead->rows[ahead->count++] = rows[k];
        before = rows;
    }
    return s;
}

/* A task is a range of the segments, and a range of the heads. */
typedef struct Job {
    const AttentionArgs *args;
    int segment_parts, head_parts;
    int features; /* the floats that a group of queries needs for them */
} Job;

static void attend_part(const void *context, int task, int end_task, void *scratch)
{
    (void)end_task;
    const Job *job = context;
    const AttentionArgs args = *job->args;
    const AttentionRanges ranges = args.ranges;
    const int head_part = task / job->segment_parts, span = ROUND_UP(ranges.max_keys, LANES);
    const int64_t part = task % job->segment_parts;
    Query q = {&args, args.heads * head_part / job->head_parts, args.heads * (head_part + 1) / job->head_parts,
               args.queries.columns / args.heads, .features = scratch};
    q.key_offsets = (size_t *)(q.features + job->features);
    q.value_offsets = q.key_offsets + span;
    q.weights = (float *)(q.value_offsets + span);
    const int heads = q.end_head - q.first_head, column = q.first_head * q.head_size, columns = heads * q.head_size;
    Lookahead ahead = {matrix_columns(args.keys, column, columns), matrix_columns(args.values, column, columns),
                       (int32_t *)(q.weights + GROUP * args.heads * span), .stages = 1};

    const int end = (int)(ranges.count * (part + 1) / job->segment_parts);
    int s = (int)(ranges.count * part / job->segment_parts), sentence_end = look_ahead(&ahead, ranges, s, end);
    prefetch_share(&ahead, 1);
    while (s < end) {
        const int next_end = look_ahead(&ahead, ranges, sentence_end, end);
        ahead.stages = 0;
        for (int i = s; i < sentence_end; i++)
            ahead.stages += 2 * heads * ranges.segments[i].queries;
        for (; s < sentence_end; s++)
            attend_segment(&q, ranges.segments[s], &ahead);
        sentence_end = next_end;
    }
}

/* Threads divide the heads before the segments: a beam's rows are then read once, and one sentence occupies them. */
static void cached_attention(Device *device, const AttentionArgs *args)
{
    const int threads = cpu_threads(device), head_parts = MIN(threads, args->heads);
    const int segment_parts = threads == 1 ? 1 : DIVIDE_UP(4 * threads, head_parts);
    const Job job = {args, MIN(segment_parts, DIVIDE_UP(args->ranges.count, 8)), head_parts,
                     GROUP * ROUND_UP(args->queries.columns / args->heads, PAIR)};
    const size_t bytes_per_key = 2 * sizeof(size_t) + sizeof(float) * GROUP * args->heads + 2 * sizeof(int32_t);
    const size_t bytes = job.features * sizeof(float) + bytes_per_key * ROUND_UP(args->ranges.max_keys, LANES);
    cpu_parallel(device, job.segment_parts * head_parts, 1, bytes, attend_part, &job);
}

void ISA_NAME(fill_cached_attention)(Kernels *kernels)
{
    kernels->cached_attention = cached_attention;
}
