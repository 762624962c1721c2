/* Attention over the KV cache, for decoding. A query's keys and values are the rows of the cache that key_rows lists.
 *
 * The general kernel takes any layout, and gives a block to each head of each query. A Transformer's usual case, with
 * a 16-bit cache, has a streaming kernel that needs only a warp for that, and no memory for the scores. */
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

static constexpr int STREAMING_WARPS = 4;

/* Eight features of a head, which a thread reads from a 16-bit cache at once. */
struct Octet {
    Quad low, high;
};

DEVICE Octet widen_octet(uint4 bits, DataType type)
{
    return {widen({bits.x, bits.y}, type), widen({bits.z, bits.w}, type)};
}

/* A warp's share of the result: the online softmax of the keys so far, and their values weighted by it. */
struct RunningMix {
    Softmax softmax;
    Octet values = {};

    __device__ void raise_highest(float highest)
    {
        const float factor = __expf(softmax.highest - highest);
        softmax = {highest, softmax.sum * factor};
        values = {values.low * splat(factor), values.high * splat(factor)};
    }

    __device__ void add(float score, Octet value)
    {
        const float weight = __expf(score - softmax.highest);
        softmax.sum += weight;
        values = {values.low + value.low * splat(weight), values.high + value.high * splat(weight)};
    }
};

/* Over the lanes that have the same place in their groups of LANES. */
template <int LANES, typename Combine> DEVICE float across_groups(float value, Combine combine)
{
    UNROLL
    for (int distance = LANES; distance < WARP; distance *= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

/* A head has 8 * LANES features, so a group of LANES lanes reads a key in one access. Each group takes its share of the
 * keys, KEYS_IN_FLIGHT at a time. */
template <DataType TYPE, int LANES, int KEYS_IN_FLIGHT>
DEVICE void stream_head(const AttentionArgs &args, AttentionSegment segment, int row, int head)
{
    constexpr int groups = WARP / LANES;
    const int group = threadIdx.x % WARP / LANES, column = 8 * (head * LANES + threadIdx.x % LANES);
    const Octet query = {load(args.queries, row, column), load(args.queries, row, column + 4)};
    const int32_t *rows = args.ranges.key_rows + segment.first_key;
    RunningMix mix;
    for (int first = group; first - group < segment.keys; first += KEYS_IN_FLIGHT * groups) {
        uint4 keys[KEYS_IN_FLIGHT], values[KEYS_IN_FLIGHT];
        float scores[KEYS_IN_FLIGHT], highest = mix.softmax.highest;
        UNROLL
        for (int i = 0; i < KEYS_IN_FLIGHT; i++) {
            const int key = MIN(first + i * groups, segment.keys - 1),
                      bias_row = args.ranges.max_keys - segment.keys + key;
            keys[i] = *reinterpret_cast<const uint4 *>(address<unsigned short>(args.keys, rows[key], column));
            values[i] = *reinterpret_cast<const uint4 *>(address<unsigned short>(args.values, rows[key], column));
            scores[i] = args.position_bias.data ? *address<float>(args.position_bias, bias_row, head) : 0;
        }
        UNROLL
        for (int i = 0; i < KEYS_IN_FLIGHT; i++) {
            const Octet key = widen_octet(keys[i], TYPE);
            const float dot = warp_reduce<LANES>(sum_of(query.low * key.low + query.high * key.high), Add());
            scores[i] = first + i * groups < segment.keys ? scores[i] + dot * args.scale : -INFINITY;
            highest = fmaxf(highest, scores[i]);
        }
        mix.raise_highest(highest);
        UNROLL
        for (int i = 0; i < KEYS_IN_FLIGHT; i++)
            mix.add(scores[i], widen_octet(values[i], TYPE));
    }
    mix.raise_highest(across_groups<LANES>(mix.softmax.highest, Max()));
    const float share = 1 / across_groups<LANES>(mix.softmax.sum, Add());
    /* Even groups sum the low quad and odd ones the high, which halves the shuffles. */
    Quad own = group % 2 ? mix.values.high : mix.values.low;
    const Quad other = group % 2 ? mix.values.low : mix.values.high;
    EACH_OF_QUAD (i)
        own.at[i] = across_groups<2 * LANES>(own.at[i] + __shfl_xor_sync(ALL_LANES, other.at[i], LANES), Add());
    if (group < 2)
        store(args.output, row, column + 4 * group, own * splat(share));
}

/* Each segment has `warps_each` warps for a head. A block's warps have the same head of neighbouring queries: those are
 * one sentence's hypotheses, which share most of their keys, and so find them in the L1 cache. */
template <DataType TYPE, int LANES, int KEYS_IN_FLIGHT>
static __global__ void __launch_bounds__(STREAMING_WARPS *WARP)
    streaming_kernel(AttentionArgs args, unsigned warps_each)
{
    const unsigned head = blockIdx.x % args.heads,
                   warp = blockIdx.x / args.heads * STREAMING_WARPS + threadIdx.x / WARP;
    if (warp / warps_each >= (unsigned)args.ranges.count)
        return;
    const AttentionSegment segment = args.ranges.segments[warp / warps_each];
    for (int query = warp % warps_each; query < segment.queries; query += warps_each)
        stream_head<TYPE, LANES, KEYS_IN_FLIGHT>(args, segment, segment.first_query + query, head);
}

using StreamingKernel = void (*)(AttentionArgs, unsigned);

template <DataType TYPE> static StreamingKernel streaming_kernel_for(int head_size)
{
    return head_size == 32    ? streaming_kernel<TYPE, 4, 4>
           : head_size == 64  ? streaming_kernel<TYPE, 8, 4>
           : head_size == 128 ? streaming_kernel<TYPE, 16, 4>
                              : nullptr;
}

static bool holds_aligned_octets(Matrix cache)
{
    return cache.type != TYPE_F32 && (uintptr_t)cache.data % sizeof(uint4) == 0 && cache.stride % 8 == 0;
}

/* NULL where only the general kernel will do. */
static StreamingKernel find_streaming_kernel(const AttentionArgs &args)
{
    if (args.weights.data || args.relative_positions.data || args.keys.type != args.values.type ||
        !holds_aligned_octets(args.keys) || !holds_aligned_octets(args.values))
        return nullptr;
    const int size = args.queries.columns / args.heads;
    return args.keys.type == TYPE_F16 ? streaming_kernel_for<TYPE_F16>(size) : streaming_kernel_for<TYPE_BF16>(size);
}

static void cached_attention(Device *device, const AttentionArgs *given)
{
    Gpu *gpu = gpu_of(device);
    AttentionArgs args = *given;
    const int rows = args.queries.rows, segments = args.ranges.count, each = MIN(DIVIDE_UP(rows, segments), 64);
    if (const StreamingKernel kernel = find_streaming_kernel(args))
        return launch(gpu, kernel, DIVIDE_UP(segments * each, STREAMING_WARPS) * args.heads, STREAMING_WARPS * WARP,
                      args, each);
    if (!args.weights.data)
        args.weights = gpu_scratch_matrix(gpu, SCRATCH_SUMS, rows, args.heads * args.ranges.max_keys, TYPE_F32);
    launch(gpu, args.relative_positions.data ? cached_attention_kernel<true> : cached_attention_kernel<false>,
           dim3(segments, args.heads, each), THREADS, args);
}

void fill_cached_attention(Kernels *kernels)
{
    kernels->cached_attention = cached_attention;
}
