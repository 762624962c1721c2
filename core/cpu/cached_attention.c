/* Attention in search: a few queries each, and keys that are read in place from the rows of a cache. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

#include <string.h>

/* `weights` has a row of `span` floats for each head. */
static void attend(const AttentionArgs *args, int query, const int32_t *rows, int keys, float *weights, int span)
{
    const int heads = args->heads, size = args->queries.columns / heads;
    for (int k = 0; k < keys; k++) {
        Row q = row_of(args->queries, query), key = row_of(args->keys, rows[k]);
        for (int h = 0; h < heads; h++) {
            Vec sum = {0};
            q.size = key.size = (h + 1) * size;
            for (int i = h * size; i < q.size; i += LANES)
                sum = vec_fma(row_load(q, i), row_load(key, i), sum);
            weights[h * span + k] = vec_sum(sum) * args->scale;
        }
    }
    for (int h = 0; h < heads; h++)
        softmax_padded(weights + h * span, keys, span);
    for (int h = 0; h < heads && args->weights.data; h++)
        memcpy(matrix_at(args->weights, query, h * args->reach.most_keys), weights + h * span, keys * sizeof(float));

    for (int h = 0; h < heads; h++) {
        Matrix values = matrix_columns(args->values, h * size, size);
        Row output = row_of(matrix_columns(args->output, h * size, size), query);
        for (int i = 0; i < size; i += LANES) {
            Vec sum = {0};
            for (int k = 0; k < keys; k++)
                sum = vec_fma(vec_splat(weights[h * span + k]), row_load(row_of(values, rows[k]), i), sum);
            row_store(output, i, sum);
        }
    }
}

static void attend_segments(const void *context, int first, int end, void *scratch)
{
    const AttentionArgs args = *(const AttentionArgs *)context;
    for (int s = first; s < end; s++) {
        Segment segment = args.reach.segments[s];
        for (int q = 0; q < segment.queries; q++)
            attend(&args, segment.first_query + q, args.reach.key_rows + segment.first_key, segment.keys, scratch,
                   ROUND_UP(segment.keys, LANES));
    }
}

static void cached_attention(Device *device, const AttentionArgs *args)
{
    size_t scratch_bytes = sizeof(float) * args->heads * ROUND_UP(args->reach.most_keys, LANES);
    int grain = DIVIDE_UP(args->reach.count, 4 * cpu_threads(device));
    cpu_parallel(device, args->reach.count, grain, scratch_bytes, attend_segments, args);
}

void ISA_NAME(fill_cached_attention)(Kernels *kernels)
{
    kernels->cached_attention = cached_attention;
}
