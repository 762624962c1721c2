/* Label-smoothed cross-entropy, the consistency loss and their gradient, a block to a target. */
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

/* As block_reduce, for several values at the cost of one. Each instance has its own shared memory, and a kernel may
 * call it only once. */
template <int COUNT, typename Combine>
DEVICE void block_reduce_each(float (&values)[COUNT], float none, Combine combine)
{
    __shared__ float by_warp[COUNT][WARP];
    const unsigned lane = threadIdx.x % WARP;
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        values[i] = warp_reduce(values[i], combine);
        if (lane == 0)
            by_warp[i][threadIdx.x / WARP] = values[i];
    }
    __syncthreads();
    UNROLL
    for (int i = 0; i < COUNT; i++)
        values[i] = warp_reduce(lane < blockDim.x / WARP ? by_warp[i][lane] : none, combine);
}

#define EACH_COPY(c)                                                                                                   \
    UNROLL                                                                                                             \
    for (int c = 0; c < COPIES; c++) /* NOLINT(bugprone-macro-parentheses): a declaration */

static constexpr int HELD_QUADS = 8;

/* A thread's share of the logits of one target, which has COPIES rows. The first HELD_QUADS stay in registers, so a
 * block reads up to 32,768 logits only once; any more are read again in each pass. Past a row's end they are -FLT_MAX,
 * which unlike infinity can be subtracted from itself. */
template <int COPIES> struct OwnLogits {
    static constexpr int HELD = HELD_QUADS / COPIES;
    Matrix rows;
    Quad held[HELD][COPIES];

    __device__ __forceinline__ static int column_of(int i)
    {
        return 4 * (int)(threadIdx.x + i * blockDim.x);
    }

    __device__ __forceinline__ Quad padded(uint4 bits, int column) const
    {
        return first_of(widen(bits, TYPE_F32), rows.columns - column, -FLT_MAX);
    }

    __device__ __forceinline__ explicit OwnLogits(Matrix logits) : rows(logits)
    {
        uint4 fetched[HELD][COPIES];
        UNROLL
        for (int i = 0; i < HELD; i++)
            EACH_COPY (c)
                fetched[i][c] = fetch(rows, c, column_of(i));
        UNROLL
        for (int i = 0; i < HELD; i++)
            EACH_COPY (c)
                held[i][c] = padded(fetched[i][c], column_of(i));
    }

    /* Calls visit(column, a quad of each row). */
    template <typename Visit> __device__ __forceinline__ void for_each(Visit visit) const
    {
        UNROLL
        for (int i = 0; i < HELD; i++)
            if (column_of(i) < rows.columns)
                visit(column_of(i), held[i]);
        for (int i = HELD; column_of(i) < rows.columns; i++) {
            Quad quads[COPIES];
            EACH_COPY (c)
                quads[c] = padded(fetch(rows, c, column_of(i)), column_of(i));
            visit(column_of(i), quads);
        }
    }
};

/* With two copies p and q, and gap = p's logit - q's, the two KL divergences add up to the sum of (p - q) * gap. Its
 * derivative by p's logit is p - q + p * (gap - the mean gap under p), and likewise for q. */
template <int COPIES>
static __global__ void __launch_bounds__(MAX_ROW_THREADS)
    loss_kernel(LossArgs args, SmoothedTarget wanted, RowResult *results, unsigned *arrivals)
{
    args.logits.type = TYPE_F32; /* tells the compiler */
    const int first_row = COPIES * blockIdx.x, size = args.logits.columns;
    const int target = args.targets[blockIdx.x], pad = args.pad_id;
    const OwnLogits<COPIES> own(window(args.logits, first_row, COPIES, 0, size));

    /* Each copy has a sum of exp(logit - highest) and, if there are two, one of that times the gap. */
    enum { OTHER_LOGITS = 0, TERMS = 1, GAPS = TERMS + COPIES, SUMS = COPIES == 2 ? GAPS + COPIES : GAPS };
    float sums[SUMS] = {}, rival[COPIES], target_logit[COPIES], highest[COPIES];
    EACH_COPY (c) {
        rival[c] = -FLT_MAX;
        target_logit[c] = *address<float>(own.rows, c, target);
        if (threadIdx.x == 0)
            sums[OTHER_LOGITS] -= target_logit[c] + (pad >= 0 ? *address<float>(own.rows, c, pad) : 0);
    }
    own.for_each([&](int column, const Quad *logits) {
        EACH_COPY (c) {
            sums[OTHER_LOGITS] += sum_of(first_of(logits[c], size - column, 0));
            EACH_OF_QUAD (i)
                rival[c] = i == target - column ? rival[c] : fmaxf(rival[c], logits[c].at[i]);
        }
    });
    block_reduce_each(rival, -FLT_MAX, Max());
    EACH_COPY (c)
        highest[c] = fmaxf(rival[c], target_logit[c]);

    own.for_each([&](int, const Quad *logits) {
        EACH_COPY (c)
            EACH_OF_QUAD (i) {
                const float term = __expf(logits[c].at[i] - highest[c]);
                sums[TERMS + c] += term;
                if constexpr (COPIES == 2)
                    sums[GAPS + c] += term * (logits[c].at[i] - logits[1 - c].at[i]);
            }
    });
    block_reduce_each(sums, 0, Add());

    if (threadIdx.x == 0) {
        RowResult sum = {-wanted.on_others * sums[OTHER_LOGITS], 0};
        EACH_COPY (c) {
            const float log_sum = highest[c] + logf(sums[TERMS + c]);
            sum.loss +=
                wanted.on_target * (log_sum - target_logit[c]) + wanted.on_others * (float)wanted.others * log_sum;
            sum.correct += (float)(target_logit[c] > rival[c]);
        }
        results[blockIdx.x] = {sum.loss / COPIES - wanted.entropy, sum.correct / COPIES};
    }
    float share[COPIES];
    EACH_COPY (c)
        share[c] = 1 / sums[TERMS + c];
    if (args.gradient.data)
        own.for_each([&](int column, const Quad *logits) {
            Quad p[COPIES];
            EACH_COPY (c)
                EACH_OF_QUAD (i)
                    p[c].at[i] = __expf(logits[c].at[i] - highest[c]) * share[c];
            EACH_COPY (c) {
                Quad grad = p[c];
                EACH_OF_QUAD (i) {
                    grad.at[i] -= i == target - column ? wanted.on_target : i == pad - column ? 0 : wanted.on_others;
                    if constexpr (COPIES == 2) {
                        const float excess = logits[c].at[i] - logits[1 - c].at[i] - sums[GAPS + c] * share[c];
                        grad.at[i] += args.consistency * (p[c].at[i] - p[1 - c].at[i] + p[c].at[i] * excess);
                    }
                }
                store(args.gradient, first_row + c, column, grad * splat(args.gradient_scale / COPIES));
            }
        });
    if (is_last_block(arrivals, gridDim.x))
        add_to_totals(results, gridDim.x, args.totals);
}

static void loss(Device *device, const LossArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const int copies = args->consistency > 0 ? 2 : 1, targets = args->logits.rows / copies, size = args->logits.columns;
    SmoothedTarget wanted = {1 - args->smoothing, 0, 0, size - 1 - (args->pad_id >= 0)};
    if (args->smoothing > 0) {
        wanted.on_others = args->smoothing / (float)wanted.others;
        wanted.entropy = -args->smoothing * logf(wanted.on_others) -
                         (wanted.on_target > 0 ? wanted.on_target * logf(wanted.on_target) : 0);
    }
    auto *results = static_cast<RowResult *>(gpu_scratch(gpu, SCRATCH_WORK, targets * sizeof(RowResult)));
    int threads = WARP;
    while (threads < MAX_ROW_THREADS && threads * 4 * HELD_QUADS < copies * size)
        threads *= 2;
    launch(gpu, copies == 2 ? loss_kernel<2> : loss_kernel<1>, targets, threads, *args, wanted, results, gpu->arrivals);
}

void fill_loss(Kernels *kernels)
{
    kernels->loss = loss;
}
