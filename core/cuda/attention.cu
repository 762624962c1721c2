/* Attention over whole sentences, forward and backward in one kernel each. A block takes one head of one segment.
 *
 * Sentences are short, so a block's scores fit in the cache, and nothing is gained by never storing them. They live in
 * scratch memory, and the backward pass computes them again. */
#include "core/cuda/column_sums.cuh"
#include "core/cuda/tile.cuh"

static constexpr int ROW_LANES = 4;                  /* that share a row of scores */
static constexpr size_t MAX_SCORE_BYTES = 128 << 20; /* beyond this, heads are split over several launches */

/* Where a launch keeps its scores: matrices with a row for every query, one under the other. */
struct Workspace {
    Matrix scores;
    int first_head;
    /* Optional. The position bias's gradient with a row for each segment, or that of the relative positions with a row
     * for each head of each segment. */
    Matrix position_sums;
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

    /* [queries, rows of the relative positions]. These follow the `each` matrices of scores that every head has. */
    __device__ Matrix by_offset(const AttentionArgs &args, const Workspace &workspace, int each) const
    {
        Matrix matrix = scores(workspace, each * gridDim.y + blockIdx.y);
        matrix.columns = args.relative_positions.rows;
        return matrix;
    }

    /* [queries, size]. These follow all the matrices by offset. */
    __device__ Matrix sums(const Workspace &workspace, int each) const
    {
        Matrix matrix = scores(workspace, (each + 1) * gridDim.y + blockIdx.y);
        matrix.columns = size;
        return matrix;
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

/* Adds to the score of each query and key the product of the query's row with their relative position. It needs a
 * barrier after it. */
DEVICE void add_relative_scores(Panels &panels, Matrix scores, Matrix rows, Matrix table, Matrix by_offset)
{
    block_multiply<AS_STORED, TRANSPOSED>(panels, by_offset, rows, table, false);
    __syncthreads();
    for (int i = threadIdx.x; i < scores.rows * scores.columns; i += TILE_THREADS) {
        const int query = i / scores.columns, key = i % scores.columns;
        *address<float>(scores, query, key) +=
            *address<float>(by_offset, query, MIN(MAX(table.rows / 2 + key - query, 0), table.rows - 1));
    }
}

/* Sums each query's weights by the row of their relative position, between two barriers. */
DEVICE void sum_by_offset(Matrix by_offset, Matrix weights)
{
    __syncthreads();
    for (int i = threadIdx.x; i < by_offset.rows * by_offset.columns; i += TILE_THREADS) {
        const int query = i / by_offset.columns, row = i % by_offset.columns, own = query + row - by_offset.columns / 2;
        const int end = row == by_offset.columns - 1 ? weights.columns : MIN(own + 1, weights.columns);
        float sum = 0;
        for (int key = row == 0 ? 0 : MAX(own, 0); key < end; key++)
            sum += *address<float>(weights, query, key);
        *address<float>(by_offset, query, row) = sum;
    }
    __syncthreads();
}

/* result = weights * (rows + their relative positions). It is summed in float32 `sums`, so that it is rounded once. It
 * leaves the weights' sums in `by_offset`. */
DEVICE void mix_relative(Panels &panels, Matrix result, Matrix weights, Matrix rows, Matrix table, Matrix by_offset,
                         Matrix sums, bool accumulate)
{
    sum_by_offset(by_offset, weights);
    block_multiply<AS_STORED, AS_STORED>(panels, sums, weights, rows, false);
    block_multiply<AS_STORED, AS_STORED>(panels, sums, by_offset, table, true);
    __syncthreads();
    const int quads = DIVIDE_UP(sums.columns, 4);
    for (int i = threadIdx.x; i < sums.rows * quads; i += TILE_THREADS)
        put(result, i / quads, i % quads * 4, load(sums, i / quads, i % quads * 4), accumulate);
}

/* Relative positions take registers, so models without them have a kernel of their own. */
template <bool RELATIVE>
static __global__ void __launch_bounds__(TILE_THREADS) attention_kernel(AttentionArgs args, Workspace workspace)
{
    __shared__ Panels panels;
    const Head head(args, workspace);
    const Matrix weights = head.scores(workspace, blockIdx.y);
    block_multiply<AS_STORED, TRANSPOSED>(panels, weights, head.by_query(args.queries), head.by_key(args.keys), false);
    const Matrix &table = args.relative_positions;
    if (RELATIVE)
        add_relative_scores(panels, weights, head.by_query(args.queries), table, head.by_offset(args, workspace, 1));
    for_score_rows(args, head, weights, [&](const ScoreRow &row) {
        const Softmax softmax = row.softmax();
        row.for_own_keys(
            [&](int key) { store(weights, row.query, key, probabilities(softmax, row.logits(key)) * row.kept(key)); });
    });
    const Matrix output = head.by_query(args.output), values = head.by_key(args.values);
    if (RELATIVE)
        mix_relative(panels, output, weights, values, table, head.by_offset(args, workspace, 1),
                     head.sums(workspace, 1), false);
    else
        block_multiply<AS_STORED, AS_STORED>(panels, output, weights, values, false);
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

/* The gradients of the queries and of the table, which has one from its use as keys and one from that as values. */
DEVICE void relative_positions_backward(Panels &panels, const AttentionGradArgs &args, const Workspace &workspace,
                                        Matrix weights, Matrix grads)
{
    const AttentionArgs &forward = args.forward;
    const Head head(forward, workspace);
    const Matrix by_offset = head.by_offset(forward, workspace, 2);
    mix_relative(panels, head.by_query(args.query_grad), grads, head.by_key(forward.keys), forward.relative_positions,
                 by_offset, head.sums(workspace, 2), args.accumulate);
    if (!args.relative_positions_grad.data)
        return;
    Matrix sums = args.relative_positions_grad;
    sums.data = address<float>(workspace.position_sums, blockIdx.x * forward.heads + head.index, 0);
    block_multiply<TRANSPOSED, AS_STORED>(panels, sums, by_offset, head.by_query(forward.queries), false);
    sum_by_offset(by_offset, weights);
    block_multiply<TRANSPOSED, AS_STORED>(panels, sums, by_offset, head.by_query(forward.output), true);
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
    const Matrix &table = forward.relative_positions;
    if (table.data) {
        add_relative_scores(panels, weights, queries, table, head.by_offset(forward, workspace, 2));
        __syncthreads();
        add_relative_scores(panels, grads, output_grad, table, head.by_offset(forward, workspace, 2));
    }
    for_score_rows(forward, head, weights, [&](const ScoreRow &row) { softmax_backward(row, grads); });
    if (args.position_bias_grad.data)
        sum_diagonals(forward, head, grads, workspace.position_sums);
    if (table.data)
        relative_positions_backward(panels, args, workspace, weights, grads);
    else
        block_multiply<AS_STORED, AS_STORED>(panels, head.by_query(args.query_grad), grads, keys, args.accumulate);
    block_multiply<TRANSPOSED, AS_STORED>(panels, head.by_key(args.key_grad), grads, queries, args.accumulate);
    block_multiply<TRANSPOSED, AS_STORED>(panels, head.by_key(args.value_grad), weights, output_grad, args.accumulate);
}

template <typename Args>
static void launch_by_heads(Gpu *gpu, void (*kernel)(Args, Workspace), const Args &args, const AttentionArgs &forward,
                            int matrices_each, Matrix position_sums)
{
    const Matrix table = forward.relative_positions;
    const int columns = MAX(forward.ranges.max_keys, MAX(table.rows, table.columns));
    Matrix scores = {nullptr, forward.queries.rows, columns, ROUND_UP(columns, 8), TYPE_F32};
    const size_t head_bytes = (matrices_each + (table.data ? 2 : 0)) * matrix_bytes(scores);
    const int at_once = (int)MIN(MAX(MAX_SCORE_BYTES / head_bytes, (size_t)1), (size_t)forward.heads);
    scores.data = gpu_scratch(gpu, SCRATCH_SUMS, at_once * head_bytes);
    for (int first = 0; first < forward.heads; first += at_once)
        launch(gpu, kernel, dim3(forward.ranges.count, MIN(at_once, forward.heads - first)), TILE_THREADS, args,
               Workspace{scores, first, position_sums});
}

static void attention(Device *device, const AttentionArgs *args)
{
    launch_by_heads(gpu_of(device), args->relative_positions.data ? attention_kernel<true> : attention_kernel<false>,
                    *args, *args, 1, {});
}

static void attention_grad(Device *device, const AttentionGradArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const bool is_bias = args->position_bias_grad.data != nullptr;
    const Matrix grad = is_bias ? args->position_bias_grad : args->relative_positions_grad;
    const int shares = args->forward.ranges.count * (is_bias ? 1 : args->forward.heads);
    Matrix sums = {};
    if (grad.data)
        sums = gpu_scratch_matrix(gpu, SCRATCH_OPERAND, shares, grad.rows * grad.columns, TYPE_F32);
    launch_by_heads(gpu, attention_grad_kernel, *args, args->forward, 2, sums);
    if (grad.data)
        add_column_sums(gpu, PlainTerms{{static_cast<float *>(grad.data)}, sums}, sums.rows, sums.columns);
}

void fill_attention(Kernels *kernels)
{
    kernels->attention = attention;
    kernels->attention_grad = attention_grad;
}
