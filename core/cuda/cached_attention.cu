/* Attention over the KV cache, for decoding. A query's keys and values are the rows of the cache that key_rows lists. A
 * block takes one head of one query. */
#include "core/cuda/reduce.cuh"

/* A block has GROUPS groups of KEY_LANES threads. A group reads one key or value at a time. */
static constexpr int KEY_LANES = 16, GROUPS = 4, THREADS = KEY_LANES * GROUPS;

/* One head's columns of the KV cache, and the rows that a query attends to. */
struct CacheView {
    Matrix keys, values;
    const int32_t *rows;
    int count;
    Matrix relative_positions; /* optional */

    /* Fetches the same quad of four keys or values, GROUPS apart. */
    __device__ void fetch_four(const Matrix &cache, int first, int column, uint4 fetched[4]) const
    {
        int found[4];
        EACH_OF_QUAD (i)
            found[i] = first + i * GROUPS < count ? rows[first + i * GROUPS] : cache.rows;
        EACH_OF_QUAD (i)
            fetched[i] = fetch(cache, found[i], column);
    }

    /* A fetched quad of a key or a value, with its relative position added. */
    __device__ Quad placed(uint4 fetched, DataType type, int key, int column) const
    {
        const Quad quad = widen(fetched, type);
        if (!relative_positions.data)
            return quad;
        return quad + load(relative_positions, MAX(relative_positions.rows / 2 + key - (count - 1), 0), column);
    }
};

DEVICE void score_keys(const CacheView &view, Matrix query, float scale, float *scores)
{
    const int group = threadIdx.x / KEY_LANES, lane = threadIdx.x % KEY_LANES;
    for (int first = group; first - group < view.count; first += 4 * GROUPS) {
        float dots[4] = {};
        for (int column = 4 * lane; column < query.columns; column += 4 * KEY_LANES) {
            uint4 fetched[4];
            view.fetch_four(view.keys, first, column, fetched);
            const Quad features = load(query, 0, column);
            EACH_OF_QUAD (i)
                dots[i] += sum_of(features * view.placed(fetched[i], view.keys.type, first + i * GROUPS, column));
        }
        EACH_OF_QUAD (i) {
            const float dot = warp_reduce<KEY_LANES>(dots[i], Add());
            if (lane == 0 && first + i * GROUPS < view.count)
                scores[first + i * GROUPS] = dot * scale;
        }
    }
}

/* By the first warp alone, whose threads have the same keys in softmax_scores. */
DEVICE void add_position_bias(const AttentionArgs &args, int head, float *scores, int count)
{
    for (int key = threadIdx.x; key < count; key += WARP)
        scores[key] += *address<float>(args.position_bias, args.ranges.max_keys - count + key, head);
}

/* By the first warp alone. */
DEVICE void softmax_scores(float *scores, int count)
{
    float highest = -FLT_MAX, sum = 0;
    for (int key = threadIdx.x; key < count; key += WARP)
        highest = fmaxf(highest, scores[key]);
    highest = warp_reduce(highest, Max());
    for (int key = threadIdx.x; key < count; key += WARP)
        sum += __expf(scores[key] - highest);
    sum = warp_reduce(sum, Add());
    for (int key = threadIdx.x; key < count; key += WARP)
        scores[key] = __expf(scores[key] - highest) / sum;
}

DEVICE void mix_values(const CacheView &view, const float *weights, Matrix output)
{
    __shared__ Quad sums[GROUPS][KEY_LANES];
    const int group = threadIdx.x / KEY_LANES, lane = threadIdx.x % KEY_LANES;
    for (int edge = 0; edge < output.columns; edge += 4 * KEY_LANES) {
        Quad sum = {};
        for (int first = group; first < view.count; first += 4 * GROUPS) {
            uint4 fetched[4];
            view.fetch_four(view.values, first, edge + 4 * lane, fetched);
            EACH_OF_QUAD (i)
                if (first + i * GROUPS < view.count)
                    sum = sum + splat(weights[first + i * GROUPS]) *
                                    view.placed(fetched[i], view.values.type, first + i * GROUPS, edge + 4 * lane);
        }
        sums[group][lane] = sum;
        __syncthreads();
        if (group == 0) {
            for (int other = 1; other < GROUPS; other++)
                sum = sum + sums[other][lane];
            store(output, 0, edge + 4 * lane, sum);
        }
        __syncthreads();
    }
}

/* The grid is segments by heads by blocks that stride over a segment's queries. args.weights is never absent.
 * Relative positions take registers, so models without them have a kernel of their own. */
template <bool RELATIVE> static __global__ void __launch_bounds__(THREADS) cached_attention_kernel(AttentionArgs args)
{
    const AttentionSegment segment = args.ranges.segments[blockIdx.x];
    const int head = blockIdx.y, size = args.queries.columns / args.heads;
    const CacheView view = {window(args.keys, 0, args.keys.rows, head * size, size),
                            window(args.values, 0, args.values.rows, head * size, size),
                            args.ranges.key_rows + segment.first_key, segment.keys,
                            RELATIVE ? args.relative_positions : Matrix{}};
    for (int query = blockIdx.z; query < segment.queries; query += gridDim.z) {
        const int row = segment.first_query + query;
        float *weights = address<float>(args.weights, row, head * args.ranges.max_keys);
        score_keys(view, window(args.queries, row, 1, head * size, size), args.scale, weights);
        __syncthreads();
        if (threadIdx.x < WARP && args.position_bias.data)
            add_position_bias(args, head, weights, view.count);
        if (threadIdx.x < WARP)
            softmax_scores(weights, view.count);
        __syncthreads();
        mix_values(view, weights, window(args.output, row, 1, head * size, size));
    }
}

static void cached_attention(Device *device, const AttentionArgs *given)
{
    Gpu *gpu = gpu_of(device);
    AttentionArgs args = *given;
    const int rows = args.queries.rows, segments = args.ranges.count;
    if (!args.weights.data)
        args.weights = gpu_scratch_matrix(gpu, SCRATCH_SUMS, rows, args.heads * args.ranges.max_keys, TYPE_F32);
    launch(gpu, args.relative_positions.data ? cached_attention_kernel<true> : cached_attention_kernel<false>,
           dim3(segments, args.heads, MIN(DIVIDE_UP(rows, segments), 64)), THREADS, args);
}

void fill_cached_attention(Kernels *kernels)
{
    kernels->cached_attention = cached_attention;
}
