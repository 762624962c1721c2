/* Attention in search: a few queries each, and keys that are read in place from the rows of a cache. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

#include <string.h>

enum { MOST_VALUE_VECTORS = 4 };

/* One query and the rows that it sees. In the functions below `plain` is a constant, and promises heads that are whole
 * vectors of float32. */
typedef struct Gaze {
    const AttentionArgs *args;
    int query, keys, span, head_size;
    size_t *key_offsets, *value_offsets; /* [span], in elements; past `keys` they repeat the last */
    float *weights;                      /* [heads, span] */
} Gaze;

/* From `column` of the row at `offset`, and no further than `end`. */
static ALWAYS_INLINE Vec load_at(Matrix matrix, size_t offset, int column, int end, bool plain)
{
    if (plain)
        return vec_load((const float *)matrix.data + column + offset, LANES);
    return row_load((Row){(char *)matrix.data + offset * type_size(matrix.type), end, is_bf16(matrix.type)}, column);
}

/* LANES keys at a time: their cache misses overlap, and one fold sums across them all. */
static ALWAYS_INLINE void score_head(const Gaze *gaze, int head, bool plain)
{
    const Matrix queries = gaze->args->queries, keys = gaze->args->keys;
    const int first = head * gaze->head_size, end = first + gaze->head_size;
    for (int key = 0; key < gaze->keys; key += LANES) {
        Vec sums[LANES];
        UNROLL
        for (int k = 0; k < LANES; k++)
            sums[k] = (Vec){0};
        for (int i = first; i < end; i += LANES) {
            const Vec query = load_at(queries, (size_t)gaze->query * queries.stride, i, end, plain);
            UNROLL
            for (int k = 0; k < LANES; k++)
                sums[k] = vec_fma(query, load_at(keys, gaze->key_offsets[key + k], i, end, plain), sums[k]);
        }
        vec_store(gaze->weights + head * gaze->span + key, vec_sum_each(sums) * gaze->args->scale, LANES);
    }
}

static ALWAYS_INLINE void mix_vectors(const Gaze *gaze, int head, int column, int vectors, bool plain)
{
    const Matrix values = gaze->args->values;
    const float *weights = gaze->weights + head * gaze->span;
    const int end = (head + 1) * gaze->head_size;
    Vec sums[MOST_VALUE_VECTORS] = {0};
    for (int k = 0; k < gaze->keys; k++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = vec_fma(vec_splat(weights[k]),
                              load_at(values, gaze->value_offsets[k], column + v * LANES, end, plain), sums[v]);
    }
    Row output = row_of(gaze->args->output, gaze->query);
    output.size = end;
    UNROLL
    for (int v = 0; v < vectors; v++)
        row_store(output, column + v * LANES, sums[v]);
}

static ALWAYS_INLINE void mix_head(const Gaze *gaze, int head, bool plain)
{
    int column = head * gaze->head_size;
    const int end = column + gaze->head_size;
    UNROLL
    for (int vectors = MOST_VALUE_VECTORS; vectors > 0; vectors /= 2)
        for (; column + (vectors - 1) * LANES < end; column += vectors * LANES)
            mix_vectors(gaze, head, column, vectors, plain);
}

/* Each stage goes through all of the heads, whose chains of latency then overlap. */
static ALWAYS_INLINE void attend(const Gaze *gaze, bool plain)
{
    const AttentionArgs *args = gaze->args;
    for (int h = 0; h < args->heads; h++)
        score_head(gaze, h, plain);
    for (int h = 0; h < args->heads; h++)
        softmax_padded(gaze->weights + h * gaze->span, gaze->keys, gaze->span);
    for (int h = 0; h < args->heads && args->weights.data; h++)
        memcpy(matrix_at(args->weights, gaze->query, h * args->ranges.max_keys), gaze->weights + h * gaze->span,
               gaze->keys * sizeof(float));
    for (int h = 0; h < args->heads; h++)
        mix_head(gaze, h, plain);
}

static void attend_segments(const void *context, int first, int end, void *scratch)
{
    const AttentionArgs args = *(const AttentionArgs *)context;
    const int head_size = args.queries.columns / args.heads;
    const bool plain = head_size % LANES == 0 && args.queries.type == TYPE_F32 && args.keys.type == TYPE_F32 &&
                       args.values.type == TYPE_F32;
    for (int s = first; s < end; s++) {
        const AttentionSegment segment = args.ranges.segments[s];
        const int span = ROUND_UP(segment.keys, LANES);
        size_t *offsets = scratch;
        Gaze gaze = {&args,          segment.first_query,          segment.keys, span, head_size, offsets,
                     offsets + span, (float *)(offsets + 2 * span)};
        for (int k = 0; k < span; k++) {
            const size_t row = args.ranges.key_rows[segment.first_key + MIN(k, segment.keys - 1)];
            gaze.key_offsets[k] = row * args.keys.stride;
            gaze.value_offsets[k] = row * args.values.stride;
        }
        for (; gaze.query < segment.first_query + segment.queries; gaze.query++) {
            if (plain)
                attend(&gaze, true);
            else
                attend(&gaze, false);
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
