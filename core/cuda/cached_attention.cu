/* Attention in search, where a query's keys are scattered through a cache. A block takes one head of one query. */
#include "core/cuda/reduce.cuh"

/* The block is GROUPS runs of KEY_LANES threads. A run reads one key or value at a time. */
static constexpr int KEY_LANES = 16, GROUPS = 4, THREADS = KEY_LANES * GROUPS;

/* One head's columns, and the rows of the cache that a query sees. */
struct Sight {
    Matrix keys, values;
    const int32_t *rows;
    int count;

    /* Fetches the same quad of four keys or values, GROUPS apart. */
    __device__ void fetch_four(const Matrix &cache, int first, int column, uint4 fetched[4]) const
    {
        int found[4];
        EACH_OF_QUAD (i)
            found[i] = first + i * GROUPS < count ? rows[first + i * GROUPS] : cache.rows;
        EACH_OF_QUAD (i)
            fetched[i] = fetch(cache, found[i], column);
    }
};

DEVICE void score_keys(const Sight &sight, Matrix query, float scale, float *scores)
{
    const int group = threadIdx.x / KEY_LANES, lane = threadIdx.x % KEY_LANES;
    for (int first = group; first - group < sight.count; first += 4 * GROUPS) {
        float dots[4] = {};
        for (int column = 4 * lane; column < query.columns; column += 4 * KEY_LANES) {
            uint4 fetched[4];
            sight.fetch_four(sight.keys, first, column, fetched);
            const Quad features = load(query, 0, column);
            EACH_OF_QUAD (i)
                dots[i] += sum_of(features * widen(fetched[i], sight.keys.type));
        }
        EACH_OF_QUAD (i) {
            const float dot = across_lanes<KEY_LANES>(dots[i], Add());
            if (lane == 0 && first + i * GROUPS < sight.count)
                scores[first + i * GROUPS] = dot * scale;
        }
    }
}

/* By the first warp alone. */
DEVICE void weigh_keys(float *scores, int count)
{
    float highest = -FLT_MAX, sum = 0;
    for (int key = threadIdx.x; key < count; key += WARP)
        highest = fmaxf(highest, scores[key]);
    highest = across_lanes(highest, Highest());
    for (int key = threadIdx.x; key < count; key += WARP)
        sum += __expf(scores[key] - highest);
    sum = across_lanes(sum, Add());
    for (int key = threadIdx.x; key < count; key += WARP)
        scores[key] = __expf(scores[key] - highest) / sum;
}

DEVICE void mix_values(const Sight &sight, const float *weights, Matrix output)
{
    __shared__ Quad sums[GROUPS][KEY_LANES];
    const int group = threadIdx.x / KEY_LANES, lane = threadIdx.x % KEY_LANES;
    for (int edge = 0; edge < output.columns; edge += 4 * KEY_LANES) {
        Quad sum = {};
        for (int first = group; first < sight.count; first += 4 * GROUPS) {
            uint4 fetched[4];
            sight.fetch_four(sight.values, first, edge + 4 * lane, fetched);
            EACH_OF_QUAD (i)
                if (first + i * GROUPS < sight.count)
                    sum = sum + splat(weights[first + i * GROUPS]) * widen(fetched[i], sight.values.type);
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

/* The grid is segments, heads, and blocks that take turns at a segment's queries. args.weights is always there. */
static __global__ void __launch_bounds__(THREADS) cached_attention_kernel(AttentionArgs args)
{
    const AttentionSegment segment = args.ranges.segments[blockIdx.x];
    const int head = blockIdx.y, size = args.queries.columns / args.heads;
    const Sight sight = {window(args.keys, 0, args.keys.rows, head * size, size),
                         window(args.values, 0, args.values.rows, head * size, size),
                         args.ranges.key_rows + segment.first_key, segment.keys};
    for (int query = blockIdx.z; query < segment.queries; query += gridDim.z) {
        const int row = segment.first_query + query;
        float *weights = address<float>(args.weights, row, head * args.ranges.max_keys);
        score_keys(sight, window(args.queries, row, 1, head * size, size), args.scale, weights);
        __syncthreads();
        if (threadIdx.x < WARP)
            weigh_keys(weights, sight.count);
        __syncthreads();
        mix_values(sight, weights, window(args.output, row, 1, head * size, size));
    }
}

static void cached_attention(Device *device, const AttentionArgs *given)
{
    Gpu *gpu = gpu_of(device);
    AttentionArgs args = *given;
    const int rows = args.queries.rows, segments = args.ranges.count;
    if (!args.weights.data)
        args.weights = gpu_scratch_matrix(gpu, SCRATCH_SUMS, rows, args.heads * args.ranges.max_keys, TYPE_F32);
    launch(gpu, cached_attention_kernel, dim3(segments, args.heads, MIN(DIVIDE_UP(rows, segments), 64)), THREADS, args);
}

void fill_cached_attention(Kernels *kernels)
{
    kernels->cached_attention = cached_attention;
}
