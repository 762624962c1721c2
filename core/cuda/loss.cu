/* Label-smoothed cross-entropy and its gradient, a block to a row. */
#include "core/cuda/reduce.cuh"

/* The smoothed target distribution. */
struct SmoothedTarget {
    float on_target, on_others, entropy;
    int others;
};

struct RowResult {
    float loss, correct;
};

DEVICE void add_to_totals(const RowResult *results, int rows, Totals *totals)
{
    double loss = 0, correct = 0;
    for (int row = threadIdx.x; row < rows; row += blockDim.x) {
        loss += __ldcg(&results[row].loss);
        correct += __ldcg(&results[row].correct);
    }
    loss = block_reduce(loss, Add());
    correct = block_reduce(correct, Add());
    if (threadIdx.x == 0) {
        totals->loss += loss;
        totals->correct += correct;
    }
}

static __global__ void __launch_bounds__(MAX_ROW_THREADS)
    loss_kernel(LossArgs args, SmoothedTarget wanted, RowResult *results, unsigned *arrivals)
{
    args.logits.type = TYPE_F32; /* tells the compiler */
    const int row = blockIdx.x, size = args.logits.columns, target = args.targets[row], pad = args.pad_id;
    const float target_logit = *address<float>(args.logits, row, target);
    const float pad_logit = pad >= 0 ? *address<float>(args.logits, row, pad) : 0;

    Softmax softmax;
    float rival = -INFINITY, total = 0;
    for_own_quads(args.logits, row, [&](int column, Quad logits) {
        softmax_add(softmax, logits);
        total += sum_of(first_of(logits, size - column, 0));
        EACH_OF_QUAD (i)
            rival = column + i == target ? rival : fmaxf(rival, logits.at[i]);
    });
    softmax = softmax_block_reduce(softmax);
    rival = block_reduce(rival, Max());
    const float other_logits = block_reduce(total, Add()) - target_logit - pad_logit;

    if (args.gradient.data)
        for_own_quads(args.logits, row, [&](int column, Quad logits) {
            Quad grad = probabilities(softmax, logits);
            EACH_OF_QUAD (i)
                grad.at[i] -= column + i == target ? wanted.on_target : column + i == pad ? 0 : wanted.on_others;
            store(args.gradient, row, column, grad * splat(args.gradient_scale));
        });
    if (threadIdx.x == 0) {
        const float log_sum = softmax.highest + logf(softmax.sum);
        const float cross_entropy = wanted.on_target * (log_sum - target_logit) +
                                    wanted.on_others * ((float)wanted.others * log_sum - other_logits);
        results[row] = {cross_entropy - wanted.entropy, (float)(target_logit > rival)};
    }
    if (is_last_block(arrivals, gridDim.x))
        add_to_totals(results, gridDim.x, args.totals);
}

static void loss(Device *device, const LossArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const int rows = args->logits.rows, size = args->logits.columns;
    SmoothedTarget wanted = {1 - args->smoothing, 0, 0, size - 1 - (args->pad_id >= 0)};
    if (args->smoothing > 0) {
        wanted.on_others = args->smoothing / (float)wanted.others;
        wanted.entropy = -args->smoothing * logf(wanted.on_others) -
                         (wanted.on_target > 0 ? wanted.on_target * logf(wanted.on_target) : 0);
    }
    auto *results = static_cast<RowResult *>(gpu_scratch(gpu, SCRATCH_WORK, rows * sizeof(RowResult)));
    launch(gpu, loss_kernel, rows, threads_for_row(size), *args, wanted, results, gpu->arrivals);
}

void fill_loss(Kernels *kernels)
{
    kernels->loss = loss;
}
