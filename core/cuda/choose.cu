/* The output layer in search: the likeliest words, mixtures for ensembles, and sampling. A block takes a row. */
#include "core/cuda/reduce.cuh"

static constexpr size_t MOST_LOGIT_BYTES = 256 << 20; /* in one slice */

/* A value and its id as one number, which is higher for the better word. 0 is worse than any. */
using Rank = unsigned long long;

DEVICE Rank rank_of(float value, int id)
{
    const unsigned bits = __float_as_uint(value + 0.0F); /* no -0 */
    return (Rank)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | (unsigned)~id;
}

DEVICE int id_of(Rank rank)
{
    return (int)~(unsigned)rank;
}

/* The best of `best` and of those words of a quad that rank below `ceiling`. */
DEVICE Rank best_below(Rank best, Rank ceiling, Quad values, int first_id, int words)
{
    EACH_OF_QUAD (i) {
        const Rank rank = rank_of(values.at[i], first_id + i);
        best = first_id + i < words && rank < ceiling && rank > best ? rank : best;
    }
    return best;
}

/* The best word left among those of the thread that had `taken`. Its whole warp looks. */
DEVICE Rank successor(const Matrix &values, int row, Rank taken)
{
    const int step = 4 * blockDim.x, first = id_of(taken) % step / 4 * 4;
    Rank best = 0;
    for (int column = first + threadIdx.x % WARP * step; column < values.columns; column += WARP * step)
        best = best_below(best, taken, load(values, row, column), column, values.columns);
    return across_lanes(best, Highest());
}

/* Each thread finds its best word in the one pass that reads the row. Then the block takes the best of those, again and
 * again, and only the thread that loses its word has to find another. */
template <bool FROM_LOGITS>
static __global__ void __launch_bounds__(MOST_ROW_THREADS) rank_kernel(Matrix values, Choice choice, int first_row)
{
    values.type = TYPE_F32; /* tells the compiler */
    const int row = blockIdx.x;
    Softmax softmax;
    Rank own = 0;
    for_own_quads(values, row, [&](int column, Quad quad) {
        if (FROM_LOGITS)
            softmax_take(softmax, quad);
        own = best_below(own, ~(Rank)0, quad, column, values.columns);
    });
    softmax = FROM_LOGITS ? softmax_across_block(softmax) : Softmax{0, 1};
    const auto log_prob = [&](int id) {
        return *address<float>(values, row, id) - softmax.highest - logf(softmax.sum);
    };

    const size_t out = first_row + row;
    for (int place = 0; place < choice.best; place++) {
        const Rank taken = across_block(own, Highest());
        const unsigned owner = id_of(taken) / 4 % blockDim.x;
        if (threadIdx.x / WARP != owner / WARP)
            continue;
        const Rank next = successor(values, row, taken);
        if (threadIdx.x == owner) {
            own = next;
            choice.ids[out * choice.best + place] = id_of(taken);
            choice.log_probs[out * choice.best + place] = log_prob(id_of(taken));
        }
    }
    if (threadIdx.x == 0 && choice.wanted && choice.wanted[out] >= 0)
        choice.wanted_log_probs[out] = log_prob(choice.wanted[out]);
}

static void predict(Device *device, const PredictArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const int rows = args->input.rows, words = args->weights.outputs;
    const int most_rows = (int)MAX(MOST_LOGIT_BYTES / sizeof(float) / words, (size_t)1);
    const int slice = DIVIDE_UP(rows, DIVIDE_UP(rows, most_rows));
    Matrix logits = gpu_scratch_matrix(gpu, SCRATCH_WORK, slice, words, TYPE_F32);
    for (int first = 0; first < rows && !gpu->failed; first += slice) {
        logits.rows = MIN(slice, rows - first);
        const LinearArgs product = {matrix_rows(args->input, first, logits.rows), logits, args->weights, false,
                                    args->bias};
        device->kernels->linear(device, &product);
        launch(gpu, rank_kernel<true>, logits.rows, threads_for_row(words), logits, args->choice, first);
    }
}

static __global__ void __launch_bounds__(MOST_ROW_THREADS) mix_kernel(MixArgs args)
{
    const int row = blockIdx.x;
    Softmax softmax;
    for_own_quads(args.logits, row, [&](int, Quad logits) { softmax_take(softmax, logits); });
    softmax = softmax_across_block(softmax);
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

/* The highest floor that leaves at least `amount`, counted in words or in weight. Positive floats are ordered as their
 * bits are, so this bisects on the bits and sorts nothing. */
DEVICE float highest_floor(const float *weights, int words, float amount, bool count_words)
{
    unsigned floor = 0;
    for (unsigned bit = 1U << 30; bit; bit >>= 1) {
        float kept = 0;
        for (int id = threadIdx.x; id < words; id += blockDim.x)
            if (weights[id] >= __uint_as_float(floor | bit))
                kept += count_words ? 1 : weights[id];
        if (across_block(kept, Add()) >= amount)
            floor |= bit;
    }
    return __uint_as_float(floor);
}

/* Fills in the row's weights, and returns the least that may be drawn. */
DEVICE float weigh_words(const ChooseArgs &args, int row, float *weights)
{
    const int words = args.log_probs.columns;
    for (int id = threadIdx.x; id < words; id += blockDim.x)
        weights[id] = *address<float>(args.log_probs, row, id) / args.temperature;
    __syncthreads();
    for (int i = args.forbidden_offsets[row] + threadIdx.x; i < args.forbidden_offsets[row + 1]; i += blockDim.x)
        weights[args.forbidden[i]] = -INFINITY;
    __syncthreads();
    float highest = -FLT_MAX, total = 0;
    for (int id = threadIdx.x; id < words; id += blockDim.x)
        highest = fmaxf(highest, weights[id]);
    highest = across_block(highest, Highest());
    for (int id = threadIdx.x; id < words; id += blockDim.x)
        total += weights[id] = expf(weights[id] - highest);
    total = across_block(total, Add());
    const float by_share = args.top_p > 0 ? highest_floor(weights, words, args.top_p * total, false) : 0;
    const float by_count = args.top_k > 0 ? highest_floor(weights, words, (float)args.top_k, true) : 0;
    return fmaxf(by_share, by_count);
}

/* Takes positive weights off `left`, in order, and returns the index of the one that uses it up, or of the last. `left`
 * ends as it was before that one. */
template <typename Weigh> DEVICE int walk(int first, int end, double &left, Weigh weight_of)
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

/* Each thread sums a run of words. One then walks the runs, and the words of the run that the draw falls in. */
static __global__ void __launch_bounds__(MOST_ROW_THREADS) sample_kernel(ChooseArgs args, Matrix scratch)
{
    __shared__ double run_weights[MOST_ROW_THREADS];
    const int row = blockIdx.x, words = args.log_probs.columns, run_length = DIVIDE_UP(words, (int)blockDim.x);
    float *weights = address<float>(scratch, row, 0);
    const float floor = weigh_words(args, row, weights);
    const auto weight_of = [&](int id) { return id < words && weights[id] >= floor ? weights[id] : 0; };
    double own = 0;
    for (int i = 0; i < run_length; i++)
        own += weight_of(threadIdx.x * run_length + i);
    run_weights[threadIdx.x] = own;
    double left = across_block(own, Add()) * args.draws[row];
    if (threadIdx.x > 0)
        return;
    const int run = walk(0, blockDim.x, left, [&](int i) { return run_weights[i]; });
    const int id = walk(run * run_length, (run + 1) * run_length, left, weight_of);
    const Choice &choice = args.choice;
    choice.ids[row] = id;
    choice.log_probs[row] = *address<float>(args.log_probs, row, id);
    if (choice.wanted && choice.wanted[row] >= 0)
        choice.wanted_log_probs[row] = *address<float>(args.log_probs, row, choice.wanted[row]);
}

static void choose(Device *device, const ChooseArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const int rows = args->log_probs.rows, words = args->log_probs.columns;
    if (args->draws)
        launch(gpu, sample_kernel, rows, threads_for_row(words), *args,
               gpu_scratch_matrix(gpu, SCRATCH_WORK, rows, words, TYPE_F32));
    else
        launch(gpu, rank_kernel<false>, rows, threads_for_row(words), args->log_probs, args->choice, 0);
}

void fill_choose(Kernels *kernels)
{
    kernels->predict = predict;
    kernels->mix = mix;
    kernels->choose = choose;
}
