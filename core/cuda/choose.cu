/* The output layer in search: top-k, ensemble mixtures and sampling. A block takes a row. */
#include "core/cuda/reduce.cuh"

static constexpr size_t MAX_LOGIT_BYTES = 256 << 20; /* in one slice */

/* A value and its id as one number, which is higher for the better token. 0 is worse than any. */
using SortKey = unsigned long long;

DEVICE SortKey sort_key(float value, int id)
{
    const unsigned bits = __float_as_uint(value + 0.0F); /* no -0 */
    return (SortKey)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | (unsigned)~id;
}

DEVICE int id_of(SortKey key)
{
    return MAX((int)~(unsigned)key, 0); /* a row with NaNs may run out of tokens */
}

DEVICE float value_of(SortKey key)
{
    const unsigned bits = key >> 32;
    return __uint_as_float(bits >> 31 ? bits ^ 1U << 31 : ~bits);
}

/* The best of `best` and of those tokens of a quad that rank below `ceiling`. */
DEVICE SortKey best_below(SortKey best, SortKey ceiling, Quad values, int first_id, int tokens)
{
    EACH_OF_QUAD (i) {
        const SortKey key = sort_key(values.at[i], first_id + i);
        best = first_id + i < tokens && key < ceiling && key > best ? key : best;
    }
    return best;
}

/* The best token left in a row, among those of the thread that had `taken`. Its whole warp searches. */
DEVICE SortKey successor(const Matrix &values, SortKey taken)
{
    const int step = 4 * blockDim.x, first = id_of(taken) % step / 4 * 4;
    SortKey best = 0;
    for (int column = first + threadIdx.x % WARP * step; column < values.columns; column += WARP * step)
        best = best_below(best, taken, load(values, 0, column), column, values.columns);
    return warp_reduce(best, Max());
}

/* Each thread finds its best token in the one pass that reads the row. Then the block takes the best of those, k times,
 * and only the thread whose token was taken has to find another. */
template <bool FROM_LOGITS>
static __global__ void __launch_bounds__(MAX_ROW_THREADS) top_k_kernel(Matrix values, Choice choice, int first_row)
{
    values.type = TYPE_F32; /* tells the compiler */
    const int row = blockIdx.x;
    const Matrix candidates = window(values, row, 1, 0, values.columns - choice.excluded);
    Softmax softmax;
    float highest = -INFINITY;
    int best_quad = 4 * threadIdx.x;
    for_own_quads(values, row, [&](int column, Quad quad) {
        if (FROM_LOGITS)
            softmax_add(softmax, quad);
        if (column + 4 > candidates.columns)
            quad = first_of(quad, candidates.columns - column, -INFINITY);
        best_quad = max_of(quad) > highest ? column : best_quad;
        highest = fmaxf(highest, max_of(quad));
    });
    SortKey own = best_below(0, ~(SortKey)0, load(candidates, 0, best_quad), best_quad, candidates.columns);
    softmax = FROM_LOGITS ? softmax_block_reduce(softmax) : Softmax{0, 1};
    const auto log_prob = [&](float value) { return value - softmax.highest - logf(softmax.sum); };

    const size_t out = first_row + row;
    for (int place = 0; place < choice.best; place++) {
        const SortKey taken = block_reduce(own, Max());
        const unsigned owner = id_of(taken) / 4 % blockDim.x;
        if (threadIdx.x == 0) {
            choice.ids[out * choice.best + place] = id_of(taken);
            choice.log_probs[out * choice.best + place] = log_prob(value_of(taken));
        }
        if (threadIdx.x / WARP == owner / WARP && place + 1 < choice.best) {
            const SortKey next = successor(candidates, taken);
            own = threadIdx.x == owner ? next : own;
        }
    }
    if (threadIdx.x == 0 && choice.wanted && choice.wanted[out] >= 0)
        choice.wanted_log_probs[out] = log_prob(*address<float>(values, row, choice.wanted[out]));
}

static void predict(Device *device, const PredictArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const int rows = args->input.rows, tokens = args->weights.outputs;
    const int max_rows = (int)MAX(MAX_LOGIT_BYTES / sizeof(float) / tokens, (size_t)1);
    const int slice = DIVIDE_UP(rows, DIVIDE_UP(rows, max_rows));
    Matrix logits = gpu_scratch_matrix(gpu, SCRATCH_WORK, slice, tokens, TYPE_F32);
    for (int first = 0; first < rows && !gpu->failed; first += slice) {
        logits.rows = MIN(slice, rows - first);
        const LinearArgs product = {matrix_rows(args->input, first, logits.rows), logits, args->weights, false,
                                    args->bias};
        device->kernels->linear(device, &product);
        launch(gpu, top_k_kernel<true>, logits.rows, threads_for_row(tokens), logits, args->choice, first);
    }
}

static __global__ void __launch_bounds__(MAX_ROW_THREADS) mix_kernel(MixArgs args)
{
    const int row = blockIdx.x;
    Softmax softmax;
    for_own_quads(args.logits, row, [&](int, Quad logits) { softmax_add(softmax, logits); });
    softmax = softmax_block_reduce(softmax);
    const float log_sum = logf(softmax.sum), log_share = logf(args.share);
    const float *logits = address<float>(args.logits, row, 0);
    float *mixture = address<float>(args.mixture, row, 0);
    for (int id = threadIdx.x; id < args.logits.columns; id += blockDim.x) {
        const float log_prob = logits[id] - softmax.highest - log_sum;
        const float own = args.probabilities ? log_prob + log_share : log_prob * args.share;
        if (args.first)
            mixture[id] = own;
        else if (args.probabilities)
            mixture[id] = fmaxf(own, mixture[id]) + log1pf(expf(-fabsf(own - mixture[id])));
        else
            mixture[id] += own;
    }
}

static void mix(Device *device, const MixArgs *args)
{
    launch(gpu_of(device), mix_kernel, args->logits.rows, threads_for_row(args->logits.columns), *args);
}

/* The highest threshold that keeps at least `amount`, counted in tokens or in weight. Positive floats are ordered as
 * their bits are, so this bisects on the bits and sorts nothing. */
DEVICE float highest_threshold(const float *weights, int tokens, float amount, bool count_tokens)
{
    unsigned threshold = 0;
    for (unsigned bit = 1U << 30; bit; bit >>= 1) {
        float kept = 0;
        for (int id = threadIdx.x; id < tokens; id += blockDim.x)
            if (weights[id] >= __uint_as_float(threshold | bit))
                kept += count_tokens ? 1 : weights[id];
        if (block_reduce(kept, Add()) >= amount)
            threshold |= bit;
    }
    return __uint_as_float(threshold);
}

/* Fills in the row's weights, and returns the least that may be drawn. */
DEVICE float sampling_weights(const ChooseArgs &args, int row, float *weights)
{
    const int tokens = args.log_probs.columns - args.choice.excluded;
    for (int id = threadIdx.x; id < tokens; id += blockDim.x)
        weights[id] = *address<float>(args.log_probs, row, id) / args.temperature;
    __syncthreads();
    for (int i = args.forbidden_offsets[row] + threadIdx.x; i < args.forbidden_offsets[row + 1]; i += blockDim.x)
        weights[args.forbidden[i]] = -INFINITY;
    __syncthreads();
    float highest = -FLT_MAX, total = 0;
    for (int id = threadIdx.x; id < tokens; id += blockDim.x)
        highest = fmaxf(highest, weights[id]);
    highest = block_reduce(highest, Max());
    for (int id = threadIdx.x; id < tokens; id += blockDim.x)
        total += weights[id] = expf(weights[id] - highest);
    total = block_reduce(total, Add());
    const float by_top_p = args.top_p > 0 ? highest_threshold(weights, tokens, args.top_p * total, false) : 0;
    const float by_top_k = args.top_k > 0 ? highest_threshold(weights, tokens, (float)args.top_k, true) : 0;
    return fmaxf(by_top_p, by_top_k);
}

/* Takes positive weights off `left`, in order, and returns the index of the one that uses it up, or of the last. `left`
 * ends as it was before that one. */
template <typename Weigh> DEVICE int search_cumulative(int first, int end, double &left, Weigh weight_of)
{
    int found = first;
    double rest = left;
    for (int i = first; i < end && rest >= 0; i++) {
        if (const double weight = weight_of(i); weight > 0) {
            found = i;
            left = rest;
            rest -= weight;
        }
    }
    return found;
}

/* Each thread sums a run of tokens. One thread then finds the run that the draw falls in, and the token within it. */
static __global__ void __launch_bounds__(MAX_ROW_THREADS) sample_kernel(ChooseArgs args, Matrix scratch)
{
    __shared__ double run_weights[MAX_ROW_THREADS];
    const int row = blockIdx.x, tokens = args.log_probs.columns - args.choice.excluded;
    const int run_length = DIVIDE_UP(tokens, (int)blockDim.x);
    float *weights = address<float>(scratch, row, 0);
    const float threshold = sampling_weights(args, row, weights);
    const auto weight_of = [&](int id) { return id < tokens && weights[id] >= threshold ? weights[id] : 0; };
    double own = 0;
    for (int i = 0; i < run_length; i++)
        own += weight_of(threadIdx.x * run_length + i);
    run_weights[threadIdx.x] = own;
    double left = block_reduce(own, Add()) * args.draws[row];
    if (threadIdx.x > 0)
        return;
    const int run = search_cumulative(0, blockDim.x, left, [&](int i) { return run_weights[i]; });
    const int id = search_cumulative(run * run_length, (run + 1) * run_length, left, weight_of);
    const Choice &choice = args.choice;
    choice.ids[row] = id;
    choice.log_probs[row] = *address<float>(args.log_probs, row, id);
    if (choice.wanted && choice.wanted[row] >= 0)
        choice.wanted_log_probs[row] = *address<float>(args.log_probs, row, choice.wanted[row]);
}

static void choose(Device *device, const ChooseArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const int rows = args->log_probs.rows, tokens = args->log_probs.columns;
    if (args->draws)
        launch(gpu, sample_kernel, rows, threads_for_row(tokens), *args,
               gpu_scratch_matrix(gpu, SCRATCH_WORK, rows, tokens, TYPE_F32));
    else
        launch(gpu, top_k_kernel<false>, rows, threads_for_row(tokens), args->log_probs, args->choice, 0);
}

void fill_choose(Kernels *kernels)
{
    kernels->predict = predict;
    kernels->mix = mix;
    kernels->choose = choose;
}
