/* The output layer in search: top-k, ensemble mixtures and sampling. */
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"
#include "core/cpu/gemm_int8.h"
#include "core/cpu/vec_math.h"

/* The k best tokens so far, as a min-heap until it is sorted. */
typedef struct TopK {
    float *values;
    int32_t *ids;
    int size;
} TopK;

/* The ids are valid from the start, so that a row of NaN cannot send search outside the vocabulary. */
static void top_k_clear(TopK top)
{
    for (int i = 0; i < top.size; i++) {
        top.values[i] = -INFINITY;
        top.ids[i] = top.size - 1 - i;
    }
}

static ALWAYS_INLINE bool beats(float value, int32_t id, TopK top, int place)
{
    return value > top.values[place] || (value == top.values[place] && id < top.ids[place]);
}

static ALWAYS_INLINE void replace_worst(TopK top, float value, int32_t id)
{
    int place = 0;
    for (int child = 1; child < top.size; place = child, child = 2 * child + 1) {
        child += child + 1 < top.size && beats(top.values[child], top.ids[child], top, child + 1);
        if (!beats(value, id, top, child))
            break;
        top.values[place] = top.values[child];
        top.ids[place] = top.ids[child];
    }
    top.values[place] = value;
    top.ids[place] = id;
}

static ALWAYS_INLINE void top_k_push(TopK top, float value, int32_t id)
{
    if (value > -INFINITY && beats(value, id, top, 0))
        replace_worst(top, value, id);
}

/* Best first. */
static void top_k_sort(TopK top)
{
    while (--top.size > 0) {
        float value = top.values[top.size];
        int32_t id = top.ids[top.size];
        top.values[top.size] = top.values[0];
        top.ids[top.size] = top.ids[0];
        replace_worst(top, value, id);
    }
}

/* Call it in the order of the ids, so that a tie with the worst entry never gets in. */
static void top_k_scan(TopK top, const float *values, int count, int32_t first_id)
{
    for (int i = 0; i < count; i += LANES) {
        Vec worst = vec_splat(top.values[0]);
        for (unsigned lanes = vec_above(vec_load_or(values + i, count - i, -INFINITY), worst); lanes;
             lanes &= lanes - 1) {
            int at = i + __builtin_ctz(lanes);
            top_k_push(top, values[at], first_id + at);
        }
    }
}

static TopK top_k_of(const Choice *choice, size_t row)
{
    return (TopK){choice->log_probs + row * choice->best, choice->ids + row * choice->best, choice->best};
}

/* The vocabulary is cut into groups of BLOCK_COLUMNS tokens, whose logits exist only in the processor's cache. Each
 * group stores its partial sum for the softmax, which fixes the order of summation. Each thread finds the top k in a
 * range of groups, called a part. */
typedef struct Predict {
    const PredictArgs *args;
    Matrix input; /* quantised, if the weights are */
    int block_rows, groups, parts;
    float *highest, *sums; /* [rows, groups] */
    Choice partial_top_k;  /* [rows, parts] of them */
} Predict;

static ALWAYS_INLINE void reduce_logits(const Predict *job, int row, int part, int group, const float *logits,
                                        int count)
{
    const Choice *choice = &job->args->choice;
    TopK top = top_k_of(&job->partial_top_k, (size_t)row * job->parts + part);
    int first_id = group * BLOCK_COLUMNS, wanted = choice->wanted ? choice->wanted[row] - first_id : -1;
    float highest = floats_max(logits, count);
    job->highest[(size_t)row * job->groups + group] = highest;
    job->sums[(size_t)row * job->groups + group] = floats_sum_exp(logits, count, highest);
    if (highest > top.values[0])
        top_k_scan(top, logits, MIN(count, job->args->weights.outputs - choice->excluded - first_id), first_id);
    if (wanted >= 0 && wanted < count)
        choice->wanted_log_probs[row] = logits[wanted];
}

static void predict_part(const void *context, int task, int end, void *memory)
{
    (void)end;
    const Predict *job = context;
    const PredictArgs *args = job->args;
    const Panels panels = weights_panels(&args->weights, false);
    BlockScratch *scratch = memory;
    int part = task % job->parts, first_row = task / job->parts * job->block_rows;
    Matrix input = matrix_rows(job->input, first_row, MIN(job->block_rows, args->input.rows - first_row));
    for (int r = 0; r < input.rows; r++)
        top_k_clear(top_k_of(&job->partial_top_k, (size_t)(first_row + r) * job->parts + part));
    for (int group = job->groups * part / job->parts; group < job->groups * (part + 1) / job->parts; group++) {
        int first_id = group * BLOCK_COLUMNS;
        Matrix logits =
            matrix_dense(scratch->sums, input.rows, MIN(BLOCK_COLUMNS, args->weights.outputs - first_id), TYPE_F32);
        if (args->weights.type == TYPE_INT8)
            ISA_NAME(multiply_int8)(&(Int8Block){input, logits, &args->weights, first_id, args->bias});
        else
            ISA_NAME(multiply_block)(logits, input, panels, first_id, args->bias, (Prefetch){0}, scratch);
        for (int r = 0; r < input.rows; r++) {
            if (logits.columns == BLOCK_COLUMNS) /* a constant count removes the loop tails */
                reduce_logits(job, first_row + r, part, group, matrix_at(logits, r, 0), BLOCK_COLUMNS);
            else
                reduce_logits(job, first_row + r, part, group, matrix_at(logits, r, 0), logits.columns);
        }
    }
}

static void merge_parts(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Predict *job = context;
    const Choice *choice = &job->args->choice;
    for (size_t row = first; row < (size_t)end; row++) {
        const float *maxima = job->highest + row * job->groups, *sums = job->sums + row * job->groups;
        float highest = floats_max(maxima, job->groups);
        Vec sum = {0};
        for (int g = 0; g < job->groups; g += LANES)
            sum = vec_fma(vec_exp(vec_load_or(maxima + g, job->groups - g, highest) - highest),
                          vec_load(sums + g, job->groups - g), sum);
        float log_sum = logf(vec_sum(sum));

        TopK best = top_k_of(choice, row), candidates = top_k_of(&job->partial_top_k, row * job->parts);
        top_k_clear(best);
        for (int i = 0; i < job->parts * best.size; i++)
            top_k_push(best, candidates.values[i], candidates.ids[i]);
        top_k_sort(best);
        for (int i = 0; i < best.size; i++)
            best.values[i] = best.values[i] - highest - log_sum;
        if (choice->wanted && choice->wanted[row] >= 0)
            choice->wanted_log_probs[row] = choice->wanted_log_probs[row] - highest - log_sum;
    }
}

static void predict(Device *device, const PredictArgs *args)
{
    const int rows = args->input.rows;
    Predict job = {args, args->input, block_rows(rows), DIVIDE_UP(args->weights.outputs, BLOCK_COLUMNS)};
    if (args->weights.type == TYPE_INT8)
        job.input = ISA_NAME(quantize_input)(device, args->input);
    job.parts = MIN(cpu_threads(device), job.groups);
    size_t shares = (size_t)rows * job.groups, ranked = (size_t)rows * job.parts * args->choice.best;
    job.highest = cpu_shared_scratch(device, 2 * (shares + ranked) * sizeof(float));
    if (!job.highest)
        return;
    job.sums = job.highest + shares;
    job.partial_top_k = (Choice){args->choice.best, (int32_t *)(job.sums + shares + ranked), job.sums + shares};
    cpu_parallel(device, DIVIDE_UP(rows, job.block_rows) * job.parts, 1, sizeof(BlockScratch), predict_part, &job);
    cpu_parallel_rows(device, rows, job.groups + LANES * job.parts * args->choice.best, merge_parts, &job);
}

static void mix_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const MixArgs args = *(const MixArgs *)context;
    const int size = args.logits.columns;
    for (int r = first; r < end; r++) {
        const float *logits = matrix_at(args.logits, r, 0);
        float *mixture = matrix_at(args.mixture, r, 0);
        float highest = floats_max(logits, size), log_sum = logf(floats_sum_exp(logits, size, highest));
        if (!args.probabilities) {
            for (int i = 0; i < size; i += LANES)
                row_put(row_of(args.mixture, r), i, (vec_load(logits + i, size - i) - highest - log_sum) * args.share,
                        !args.first);
            continue;
        }
        float shift = logf(args.share) - log_sum;
        for (int i = 0; i < size; i++) {
            float own = logits[i] - highest + shift;
            mixture[i] = args.first ? own : MAX(own, mixture[i]) + log1pf(expf(-fabsf(own - mixture[i])));
        }
    }
}

static void mix(Device *device, const MixArgs *args)
{
    cpu_parallel_rows(device, args->logits.rows, args->logits.columns, mix_rows, args);
}

/* The highest threshold that keeps at least `amount`, counted in tokens or in weight. Positive floats are ordered as
 * their bits are, so this bisects on the bits and sorts nothing. */
static float highest_threshold(const float *weights, int size, float amount, bool count_tokens)
{
    UVec threshold = {0};
    for (uint32_t bit = 1U << 30; bit; bit >>= 1) {
        Vec kept = {0}, candidate = (Vec)(threshold | bit);
        for (int i = 0; i < size; i += LANES) {
            Vec weight = vec_load(weights + i, size - i);
            kept += vec_where(weight >= candidate, count_tokens ? vec_splat(1) : weight);
        }
        if (vec_sum(kept) >= amount)
            threshold |= bit;
    }
    return ((Vec)threshold)[0];
}

static int32_t sample(const ChooseArgs *args, int row, const float *log_probs, float *weights)
{
    const int size = args->log_probs.columns - args->choice.excluded;
    for (int i = 0; i < size; i += LANES)
        vec_store(weights + i, vec_load(log_probs + i, size - i) / args->temperature, size - i);
    for (int i = args->forbidden_offsets[row]; i < args->forbidden_offsets[row + 1]; i++)
        weights[args->forbidden[i]] = -INFINITY;
    float total = exponentiate_and_sum(weights, size, floats_max(weights, size));
    float by_top_p = args->top_p > 0 ? highest_threshold(weights, size, args->top_p * total, false) : 0;
    float by_top_k = args->top_k > 0 ? highest_threshold(weights, size, (float)args->top_k, true) : 0;
    float threshold = MAX(by_top_p, by_top_k);

    double left = 0;
    for (int i = 0; i < size; i++)
        left += weights[i] >= threshold ? weights[i] : 0;
    left *= args->draws[row];
    int32_t drawn = 0;
    for (int i = 0; i < size && left >= 0; i++) {
        if (weights[i] >= threshold && weights[i] > 0) {
            drawn = i;
            left -= weights[i];
        }
    }
    return drawn;
}

static void choose_rows(const void *context, int first, int end, void *scratch)
{
    const ChooseArgs *args = context;
    const Choice *choice = &args->choice;
    for (int r = first; r < end; r++) {
        const float *log_probs = matrix_at(args->log_probs, r, 0);
        if (args->draws) {
            choice->ids[r] = sample(args, r, log_probs, scratch);
            choice->log_probs[r] = log_probs[choice->ids[r]];
        } else {
            top_k_clear(top_k_of(choice, r));
            top_k_scan(top_k_of(choice, r), log_probs, args->log_probs.columns - choice->excluded, 0);
            top_k_sort(top_k_of(choice, r));
        }
        if (choice->wanted && choice->wanted[r] >= 0)
            choice->wanted_log_probs[r] = log_probs[choice->wanted[r]];
    }
}

static void choose(Device *device, const ChooseArgs *args)
{
    cpu_parallel(device, args->log_probs.rows, 1, args->log_probs.columns * sizeof(float), choose_rows, args);
}

void ISA_NAME(fill_choose)(Kernels *kernels)
{
    kernels->predict = predict;
    kernels->mix = mix;
    kernels->choose = choose;
}
