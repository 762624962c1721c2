/* Attention over whole sentences, forward and backward in one kernel each. A block takes one head of one segment.
 *
 * Sentences are short, so a block's scores fit in the cache, and nothing is gained by never storing them. They live in
 * scratch memory, and the backward pass computes them again. */
#include "core/cuda/column_sums.cuh"
#include "core/cuda/tile.cuh"

static constexpr int ROW_LANES = 4;                  /* that share a row of scores */
static constexpr size_t MAX_SCORE_BYTES = 128 << 20; /* beyond this, heads are split over several launches */

/* Where a launch keeps its scores: matrices of [all queries, max_keys], one under the other. */
struct Workspace {
    Matrix scores;
    int first_head;
    Matrix bias_sums; /* optional: a row for each segment, with its share of the position bias's gradient */
};

struct Head {
    AttentionSegment segment;
    int index, size;

    __device__ Head(const AttentionArgs &args, const Workspace &workspace)
        : segment(args.ranges.segments[blockIdx.x]), index(workspace.first_head + blockIdx.y),
          size(args.queries.columns / args.heads)
    {
    }

    __device__ Matrix by_query(const Matrix &matrix) const
    {
        return window(matrix, segment.first_query, segment.queries, index * size, size);
    }

    __device__ Matrix by_key(const Matrix &matrix) const
    {
        return window(matrix, segment.first_key, segment.keys, index * size, size);
    }

    /* [queries, keys] */
    __device__ Matrix scores(const Workspace &workspace, int number) const
    {
        const Matrix &all = workspace.scores;
        float *corner = address<float>(all, segment.first_query, 0) + (size_t)number * all.rows * all.stride;
        return {corner, segment.queries, segment.keys, all.stride, TYPE_F32};
    }
};

/* One query's scores, as the lanes that share them see them. Past the last query, it has no keys. */
struct ScoreRow {
    const AttentionArgs &args;
    const Head &head;
    Matrix scores;
    int query;

    template <typename Visit> __device__ void for_own_keys(Visit visit) const
    {
        for (int key = threadIdx.x % ROW_LANES * 4; key < scores.columns && query < scores.rows; key += 4 * ROW_LANES)
            visit(key);
    }

    /* The scores are not scaled yet, so the bias is divided by the scale. */
    __device__ void add_position_bias() const
    {
        for_own_keys([&](int key) {
            Quad bias = {};
            EACH_OF_QUAD (i)
                if (key + i < scores.columns)
                    bias.at[i] =
                        *address<float>(args.position_bias, args.ranges.max_keys - 1 + key + i - query, head.index);
            put(scores, query, key, bias * splat(1 / args.scale), true);
        });
    }

    __device__ Quad logits(int key) const
    {
        const int seen = args.ranges.causal ? MIN(query + 1, scores.columns) : scores.columns;
        return first_of(load(scores, query, key) * splat(args.scale), seen - key, -INFINITY);
    }

    __device__ Quad kept(int key) const
    {
        return drop_factors(args.dropout, head.segment.first_query + query, head.index * HEAD_FEATURES + key);
    }

    __device__ Softmax softmax() const
    {
        Softmax own;
        for_own_keys([&](int key) { softmax_add(own, logits(key)); });
        return softmax_warp_reduce<ROW_LANES>(own);
    }
};

/* Visits the rows with their position bias added. It has two barriers, since products come before and after. */
template <typename Visit>
DEVICE void for_score_rows(const AttentionArgs &args, const Head &head, Matrix scores, Visit visit)
{
    __syncthreads();
    for (int first = 0; first < scores.rows; first += TILE_THREADS / ROW_LANES) {
        const ScoreRow row = {args, head, scores, first + (int)threadIdx.x / ROW_LANES};
        if (args.position_bias.data)
            row.add_position_bias();
        visit(row);
    }
    __syncthreads();
}

static __global__ void __launch_bounds__(TILE_THREADS) attention_kernel(AttentionArgs args, Workspace workspace)
{
    __shared__ Panels panels;
    const Head head(args, workspace);
    const Matrix weights = head.scores(workspace, blockIdx.y);
    block_multiply<AS_STORED, TRANSPOSED>(panels, weights, head.by_query(args.queries), head.by_key(args.keys), false);
    for_score_rows(args, head, weights, [&](const ScoreRow &row) {
        const Softmax softmax = row.softmax();
        row.for_own_keys(
            [&](int key) { store(weights, row.query, key, probabilities(softmax, row.logits(key)) * row.kept(key)); });
    });
    block_multiply<AS_STORED, AS_STORED>(panels, head.by_query(args.output), weights, head.by_key(args.values), false);
}

/* Turns the row's scores into its weights after dropout, and the gradient of those into that of the scores. */
DEVICE void softmax_backward(const ScoreRow &row, Matrix grads)
{
    const Softmax softmax = row.softmax();
    float mean = 0;
    row.for_own_keys([&](int key) {
        mean += sum_of(probabilities(softmax, row.logits(key)) * row.kept(key) * load(grads, row.query, key));
    });
    mean = warp_reduce<ROW_LANES>(mean, Add());
    row.for_own_keys([&](int key) {
        const Quad weights = probabilities(softmax, row.logits(key)), kept = row.kept(key);
        const Quad grad = weights * (kept * load(grads, row.query, key) + splat(-mean));
        store(grads, row.query, key, grad * splat(row.args.scale));
        store(row.scores, row.query, key, weights * kept);
    });
}

/* A row of the position bias serves one diagonal of the scores, so a thread sums a diagonal of their gradient. */
DEVICE void sum_diagonals(const AttentionArgs &args, const Head &head, Matrix grads, Matrix bias_sums)
{
    for (int row = threadIdx.x; row < args.position_bias.rows; row += TILE_THREADS) {
        const int offset = row - (args.ranges.max_keys - 1);
        float sum = 0;
        for (int query = MAX(-offset, 0); query < grads.rows && query + offset < grads.columns; query++)
            sum += *address<float>(grads, query, query + offset);
        *address<float>(bias_sums, blockIdx.x, row * args.heads + head.index) = sum / args.scale;
    }
}

static __global__ void __launch_bounds__(TILE_THREADS)
    attention_grad_kernel(AttentionGradArgs args, Workspace workspace)
{
    __shared__ Panels panels;
    const AttentionArgs &forward = args.forward;
    const Head head(forward, workspace);
    const Matrix weights = head.scores(workspace, 2 * blockIdx.y), grads = head.scores(workspace, 2 * blockIdx.y + 1);
    const Matrix queries = head.by_query(forward.queries), keys = head.by_key(forward.keys);
    const Matrix output_grad = head.by_query(forward.output);
    block_multiply<AS_STORED, TRANSPOSED>(panels, weights, queries, keys, false);
    block_multiply<AS_STORED, TRANSPOSED>(panels, grads, output_grad, head.by_key(forward.values), false);
    for_score_rows(forward, head, weights, [&](const ScoreRow &row) { softmax_backward(row, grads); });
    if (workspace.bias_sums.data)
        sum_diagonals(forward, head, grads, workspace.bias_sums);
    block_multiply<AS_STORED, AS_STORED>(panels, head.by_query(args.query_grad), grads, keys, args.accumulate);
    block_multiply<TRANSPOSED, AS_STORED>(panels, head.by_key(args.key_grad), grads, queries, args.accumulate);
    block_multiply<TRANSPOSED, AS_STORED>(panels, head.by_key(args.value_grad), weights, output_grad, args.accumulate);
}

template <typename Args>
static void launch_by_heads(Gpu *gpu, void (*kernel)(Args, Workspace), const Args &args, const AttentionArgs &forward,
                            int matrices_each, Matrix bias_sums)
{
    const int keys = forward.ranges.max_keys;
    Matrix scores = {nullptr, forward.queries.rows, keys, ROUND_UP(keys, 8), TYPE_F32};
    const size_t head_bytes = matrices_each * matrix_bytes(scores);
    const int at_once = (int)MIN(MAX(MAX_SCORE_BYTES / head_bytes, (size_t)1), (size_t)forward.heads);
    scores.data = gpu_scratch(gpu, SCRATCH_SUMS, at_once * head_bytes);
    for (int first = 0; first < forward.heads; first += at_once)
        launch(gpu, kernel, dim3(forward.ranges.count, MIN(at_once, forward.heads - first)), TILE_THREADS, args,
               Workspace{scores, first, bias_sums});
}

static void attention(Device *device, const AttentionArgs *args)
{
    launch_by_heads(gpu_of(device), attention_kernel, *args, *args, 1, {});
}

static void attention_grad(Device *device, const AttentionGradArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const Matrix bias_grad = args->position_bias_grad;
    Matrix sums = {};
    if (bias_grad.data)
        sums = gpu_scratch_matrix(gpu, SCRATCH_OPERAND, args->forward.ranges.count, bias_grad.rows * bias_grad.columns,
                                  TYPE_F32);
    launch_by_heads(gpu, attention_grad_kernel, *args, args->forward, 2, sums);
    if (bias_grad.data)
        add_column_sums(gpu, PlainTerms{{static_cast<float *>(bias_grad.data)}, sums}, sums.rows, sums.columns);
}

void fill_attention(Kernels *kernels)
{
    kernels->attention = attention;
    kernels->attention_grad = attention_grad;
}
