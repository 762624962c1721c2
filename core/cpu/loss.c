/* Label-smoothed cross-entropy, with the gradient of each row taken while it is in the cache. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

enum { ROWS_PER_TASK = 4 };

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

/* Leaves exp(logit - highest) in `terms`, and meanwhile prefetches the next row and this row's gradient. */
static float sum_terms(const LossArgs *args, int r, float highest, float *terms)
{
    const int size = args->logits.columns;
    const float *logits = matrix_at(args->logits, r, 0),
                *next = matrix_at(args->logits, MIN(r + 1, args->logits.rows - 1), 0);
    const Row gradient = row_of(args->gradient.data ? args->gradient : args->logits, r);
    Vec sum = {0};
    for (int i = 0; i < size; i += LANES) {
        __builtin_prefetch(next + i, 0, 2);
        __builtin_prefetch((const char *)gradient.data + (size_t)i * (gradient.bf16 ? 2 : 4), 0, 2);
        const Vec term = vec_exp(vec_load_or(logits + i, size - i, -INFINITY) - highest);
        vec_store(terms + i, term, LANES);
        sum += term;
    }
    return vec_sum(sum);
}

static RowResult row_loss(const Loss *job, int r, float *terms)
{
    const LossArgs *args = job->args;
    const int size = args->logits.columns, target = args->targets[r], pad = args->pad_id;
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

    float sum = sum_terms(args, r, highest, terms), log_sum = highest + logf(sum);
    if (args->gradient.data) {
        float target_grad = terms[target] / sum - job->on_target, pad_grad = pad >= 0 ? terms[pad] / sum : 0;
        write_gradient(job, r, terms, 1 / sum);
        if (pad >= 0)
            write_one(args->gradient, r, pad, pad_grad * args->gradient_scale);
        write_one(args->gradient, r, target, target_grad * args->gradient_scale);
    }
    float cross_entropy =
        job->on_target * (log_sum - target_logit) + job->on_others * ((float)job->others * log_sum - other_logits);
    return (RowResult){cross_entropy - job->entropy, (float)(target_logit > rival)};
}

static void loss_rows(const void *context, int first, int end, void *scratch)
{
    const Loss *job = context;
    for (int r = first; r < end; r++)
        job->results[r] = row_loss(job, r, scratch);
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
    const int rows = args->logits.rows;
    Loss job = {args, .on_target = 1 - args->smoothing, .others = args->logits.columns - 1 - (args->pad_id >= 0)};
    if (args->smoothing > 0) {
        job.on_others = args->smoothing / (float)job.others;
        job.entropy =
            -args->smoothing * logf(job.on_others) - (job.on_target > 0 ? job.on_target * logf(job.on_target) : 0);
    }
    job.results = cpu_shared_scratch(device, rows * sizeof *job.results);
    cpu_parallel(device, rows, ROWS_PER_TASK, sizeof(float) * ROUND_UP(args->logits.columns, LANES), loss_rows, &job);
    cpu_parallel(device, rows, rows, 0, add_results, &job);
}

void ISA_NAME(fill_loss)(Kernels *kernels)
{
    kernels->loss = loss;
}
