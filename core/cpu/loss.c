/* Label-smoothed cross-entropy and the consistency loss, with the gradient of each row taken while it is in the cache.
 */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

enum { TARGETS_PER_TASK = 4 };

typedef struct RowResult {
    float loss, correct;
} RowResult;

typedef struct Loss {
    const LossArgs *args;
    float on_target, on_others; /* the smoothed target distribution */
    float entropy;              /* of that distribution */
    int others;
    RowResult *results;
} Loss;

static void write_gradient(const Loss *job, int r, const float *terms, float inverse_sum)
{
    Row to = row_of(job->args->gradient, r);
    const float scale = job->args->gradient_scale, share = inverse_sum * scale, on_others = job->on_others * scale;
    for (int i = 0; i < to.size; i += LANES)
        row_store(to, i, vec_fma(vec_load(terms + i, to.size - i), vec_splat(share), vec_splat(-on_others)));
}

static void write_one(Matrix gradient, int row, int column, float value)
{
    row_store(row_of(matrix_columns(gradient, column, 1), row), 0, vec_splat(value));
}

/* A row's softmax is terms / sum. */
typedef struct Prediction {
    RowResult result;
    float sum;
    float mean_gap; /* of the row's logits over its twin's, under that softmax */
} Prediction;

/* Leaves exp(logit - highest) in `terms`, and meanwhile prefetches the next row and this row's gradient. */
static ALWAYS_INLINE Prediction sum_terms(const LossArgs *args, int r, bool paired, float highest, float *terms)
{
    const int size = args->logits.columns;
    const float *logits = matrix_at(args->logits, r, 0), *twin = matrix_at(args->logits, r ^ paired, 0),
                *next = matrix_at(args->logits, MIN(r + 1 + paired, args->logits.rows - 1), 0);
    const Row gradient = row_of(args->gradient.data ? args->gradient : args->logits, r);
    Vec sum = {0}, gaps = {0};
    for (int i = 0; i < size; i += LANES) {
        __builtin_prefetch(next + i, 0, 2);
        __builtin_prefetch((const char *)gradient.data + (size_t)i * (gradient.bf16 ? 2 : 4), 0, 2);
        const Vec term = vec_exp(vec_load_or(logits + i, size - i, -INFINITY) - highest);
        vec_store(terms + i, term, LANES);
        sum += term;
        if (paired)
            gaps = vec_fma(term, vec_load(logits + i, size - i) - vec_load(twin + i, size - i), gaps);
    }
    return (Prediction){.sum = vec_sum(sum), .mean_gap = vec_sum(gaps) / vec_sum(sum)};
}

static ALWAYS_INLINE Prediction predict_row(const Loss *job, int r, bool paired, int target, float *terms)
{
    const LossArgs *args = job->args;
    const int size = args->logits.columns, pad = args->pad_id;
    float *logits = matrix_at(args->logits, r, 0);
    const float target_logit = logits[target], pad_logit = pad >= 0 ? logits[pad] : 0;

    /* The target's logit is briefly replaced by its neighbour's, so that one pass finds the highest of the others. */
    float stand_in = logits[target] = logits[(target + 1) % size];
    Vec rivals = vec_splat(stand_in), total = {0};
    for (int i = 0; i < size; i += LANES) {
        rivals = vec_max(rivals, vec_load_or(logits + i, size - i, stand_in));
        total += vec_load(logits + i, size - i);
    }
    logits[target] = target_logit;
    float rival = vec_reduce_max(rivals), highest = MAX(rival, target_logit);
    float other_logits = vec_sum(total) - stand_in - pad_logit;

    Prediction prediction = sum_terms(args, r, paired, highest, terms);
    float log_sum = highest + logf(prediction.sum);
    float cross_entropy =
        job->on_target * (log_sum - target_logit) + job->on_others * ((float)job->others * log_sum - other_logits);
    prediction.result = (RowResult){cross_entropy - job->entropy, (float)(target_logit > rival)};
    return prediction;
}

static RowResult row_loss(const Loss *job, int r, float *terms)
{
    const LossArgs *args = job->args;
    const int target = args->targets[r], pad = args->pad_id;
    const Prediction p = predict_row(job, r, false, target, terms);
    if (args->gradient.data) {
        float target_grad = terms[target] / p.sum - job->on_target, pad_grad = pad >= 0 ? terms[pad] / p.sum : 0;
        write_gradient(job, r, terms, 1 / p.sum);
        if (pad >= 0)
            write_one(args->gradient, r, pad, pad_grad * args->gradient_scale);
        write_one(args->gradient, r, target, target_grad * args->gradient_scale);
    }
    return p.result;
}

/* With gap = p's logit - q's, the two KL divergences add up to the sum of (p - q) * gap. Its derivative by p's logit
 * is p - q + p * (gap - the mean gap under p), and likewise for q. */
static RowResult pair_loss(const Loss *job, int pair, float *terms)
{
    const LossArgs *args = job->args;
    const int size = args->logits.columns, r = 2 * pair, target = args->targets[pair], pad = args->pad_id;
    float *p_terms = terms, *q_terms = terms + ROUND_UP(size, LANES);
    const Prediction first = predict_row(job, r, true, target, p_terms);
    const Prediction second = predict_row(job, r + 1, true, target, q_terms);

    const float *p_logits = matrix_at(args->logits, r, 0), *q_logits = matrix_at(args->logits, r + 1, 0);
    const Row p_grad = row_of(args->gradient, r), q_grad = row_of(args->gradient, r + 1);
    const float scale = args->gradient_scale / 2, weight = args->consistency;
    const float p_share = scale / first.sum, q_share = scale / second.sum;
    const Vec on_target = vec_splat(job->on_target * scale), on_others = vec_splat(job->on_others * scale);
    for (int i = 0; i < size; i += LANES) {
        const Vec p = vec_load(p_terms + i, LANES) * p_share, q = vec_load(q_terms + i, LANES) * q_share;
        const Vec gap = vec_load(p_logits + i, size - i) - vec_load(q_logits + i, size - i);
        const Vec wanted = vec_select(LANE_INDEX == target - i, on_target, vec_where(LANE_INDEX != pad - i, on_others));
        row_store(p_grad, i, vec_fma(vec_fma(p, gap - first.mean_gap, p - q), vec_splat(weight), p - wanted));
        row_store(q_grad, i, vec_fma(vec_fma(q, gap + second.mean_gap, p - q), vec_splat(-weight), q - wanted));
    }
    return (RowResult){(first.result.loss + second.result.loss) / 2,
                       (first.result.correct + second.result.correct) / 2};
}

static void loss_of_targets(const void *context, int first, int end, void *scratch)
{
    const Loss *job = context;
    for (int i = first; i < end; i++)
        job->results[i] = job->args->consistency > 0 ? pair_loss(job, i, scratch) : row_loss(job, i, scratch);
}

static void add_results(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Loss *job = context;
    for (int r = first; r < end; r++) {
        job->args->totals->loss += job->results[r].loss;
        job->args->totals->correct += job->results[r].correct;
    }
}

static void loss(Device *device, const LossArgs *args)
{
    const int copies = args->consistency > 0 ? 2 : 1, targets = args->logits.rows / copies;
    Loss job = {args, .on_target = 1 - args->smoothing, .others = args->logits.columns - 1 - (args->pad_id >= 0)};
    if (args->smoothing > 0) {
        job.on_others = args->smoothing / (float)job.others;
        job.entropy =
            -args->smoothing * logf(job.on_others) - (job.on_target > 0 ? job.on_target * logf(job.on_target) : 0);
    }
    job.results = cpu_shared_scratch(device, targets * sizeof *job.results);
    cpu_parallel(device, targets, TARGETS_PER_TASK, sizeof(float) * copies * ROUND_UP(args->logits.columns, LANES),
                 loss_of_targets, &job);
    cpu_parallel(device, targets, targets, 0, add_results, &job);
}

void ISA_NAME(fill_loss)(Kernels *kernels)
{
    kernels->loss = loss;
}
