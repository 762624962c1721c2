/* The output layer in search: the likeliest words, mixtures for ensembles, and sampling. */
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"
#include "core/cpu/gemm_int8.h"
#include "core/cpu/vec_math.h"

/* The best so far, as a heap with the worst of them first, until it is sorted. */
typedef struct Ranking {
    float *values;
    int32_t *ids;
    int size;
} Ranking;

/* The ids are valid from the start, so that a row of NaN cannot send search outside the vocabulary. */
static void ranking_clear(Ranking ranking)
{
    for (int i = 0; i < ranking.size; i++) {
        ranking.values[i] = -INFINITY;
        ranking.ids[i] = ranking.size - 1 - i;
    }
}

static ALWAYS_INLINE bool beats(float value, int32_t id, Ranking ranking, int place)
{
    return value > ranking.values[place] || (value == ranking.values[place] && id < ranking.ids[place]);
}

static ALWAYS_INLINE void replace_worst(Ranking ranking, float value, int32_t id)
{
    int place = 0;
    for (int child = 1; child < ranking.size; place = child, child = 2 * child + 1) {
        child += child + 1 < ranking.size && beats(ranking.values[child], ranking.ids[child], ranking, child + 1);
        if (!beats(value, id, ranking, child))
            break;
        ranking.values[place] = ranking.values[child];
        ranking.ids[place] = ranking.ids[child];
    }
    ranking.values[place] = value;
    ranking.ids[place] = id;
}

static ALWAYS_INLINE void ranking_offer(Ranking ranking, float value, int32_t id)
{
    if (value > -INFINITY && beats(value, id, ranking, 0))
        replace_worst(ranking, value, id);
}

/* Best first. */
static void ranking_sort(Ranking ranking)
{
    while (--ranking.size > 0) {
        float value = ranking.values[ranking.size];
        int32_t id = ranking.ids[ranking.size];
        ranking.values[ranking.size] = ranking.values[0];
        ranking.ids[ranking.size] = ranking.ids[0];
        replace_worst(ranking, value, id);
    }
}

/* Runs of words must come in the order of their ids, so that a tie with the worst never gets in. */
static void ranking_scan(Ranking ranking, const float *values, int count, int32_t first_id)
{
    for (int i = 0; i < count; i += LANES) {
        Vec bar = vec_splat(ranking.values[0]);
        for (unsigned lanes = vec_above(vec_load_or(values + i, count - i, -INFINITY), bar); lanes;
             lanes &= lanes - 1) {
            int at = i + __builtin_ctz(lanes);
            ranking_offer(ranking, values[at], first_id + at);
        }
    }
}

static Ranking ranking_of(const Choice *choice, size_t row)
{
    return (Ranking){choice->log_probs + row * choice->best, choice->ids + row * choice->best, choice->best};
}

/* The vocabulary is cut into groups of BLOCK_COLUMNS words, whose logits live only in the cache. Each group leaves its
 * share of the softmax's sum, which fixes the order of summation. Each thread ranks a run of groups, called a part. */
typedef struct Predict {
    const PredictArgs *args;
    Matrix input; /* quantised, if the weights are */
    int block_rows, groups, parts;
    float *highest, *sums; /* [rows, groups] */
    Choice rankings;       /* [rows, parts] of them */
} Predict;

static ALWAYS_INLINE void digest_logits(const Predict *job, int row, int part, int group, const float *logits,
                                        int count)
{
    const Choice *choice = &job->args->choice;
    Ranking ranking = ranking_of(&job->rankings, (size_t)row * job->parts + part);
    int first_id = group * BLOCK_COLUMNS, wanted = choice->wanted ? choice->wanted[row] - first_id : -1;
    float highest = floats_highest(logits, count);
    job->highest[(size_t)row * job->groups + group] = highest;
    job->sums[(size_t)row * job->groups + group] = floats_sum_exp(logits, count, highest);
    if (highest > ranking.values[0])
        ranking_scan(ranking, logits, count, first_id);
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
        ranking_clear(ranking_of(&job->rankings, (size_t)(first_row + r) * job->parts + part));
    for (int group = job->groups * part / job->parts; group < job->groups * (part + 1) / job->parts; group++) {
        int first_id = group * BLOCK_COLUMNS;
        Matrix logits =
            matrix_dense(scratch->sums, input.rows, MIN(BLOCK_COLUMNS, args->weights.outputs - first_id), TYPE_F32);
        if (args->weights.type == TYPE_INT8)
            ISA_NAME(multiply_int8)(&(Int8Block){input, logits, &args->weights, first_id, args->bias});
        else
            ISA_NAME(multiply_block)(logits, input, panels, first_id, args->bias, (Upcoming){0}, scratch);
        for (int r = 0; r < input.rows; r++) {
            if (logits.columns == BLOCK_COLUMNS) /* as a constant, it spares the loops their tails */
                digest_logits(job, first_row + r, part, group, matrix_at(logits, r, 0), BLOCK_COLUMNS);
            else
                digest_logits(job, first_row + r, part, group, matrix_at(logits, r, 0), logits.columns);
        }
    }
}

static void merge_parts(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Predict *job = context;
    const Choice *choice = &job->args->choice;
    for (size_t row = first; row < (size_t)end; row++) {
        const float *highests = job->highest + row * job->groups, *sums = job->sums + row * job->groups;
        float highest = floats_highest(highests, job->groups);
        Vec sum = {0};
        for (int g = 0; g < job->groups; g += LANES)
            sum = vec_fma(vec_exp(vec_load_or(highests + g, job->groups - g, highest) - highest),
                          vec_load(sums + g, job->groups - g), sum);
        float log_sum = logf(vec_sum(sum));

        Ranking best = ranking_of(choice, row), offers = ranking_of(&job->rankings, row * job->parts);
        ranking_clear(best);
        for (int i = 0; i < job->parts * best.size; i++)
            ranking_offer(best, offers.values[i], offers.ids[i]);
        ranking_sort(best);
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
    job.rankings = (Choice){args->choice.best, (int32_t *)(job.sums + shares + ranked), job.sums + shares};
    cpu_parallel(device, DIVIDE_UP(rows, job.block_rows) * job.parts, 1, sizeof(BlockScratch), predict_part, &job);
    cpu_parallel_rows(device, rows, job.groups, merge_parts, &job);
}

static void mix_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const MixArgs args = *(const MixArgs *)context;
    const int size = args.logits.columns;
    for (int r = first; r < end; r++) {
        const float *logits = matrix_at(args.logits, r, 0);
        float *mixture = matrix_at(args.mixture, r, 0);
        float highest = floats_highest(logits, size), log_sum = logf(floats_sum_exp(logits, size, highest));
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

/* The highest floor that leaves at least `amount`, counted in words or in weight. Positive floats are ordered as
 * their bits are, so this bisects on the bits and sorts nothing. */
static float highest_floor(const float *weights, int size, float amount, bool count_words)
{
    UVec floor = {0};
    for (uint32_t bit = 1U << 30; bit; bit >>= 1) {
        Vec kept = {0}, trial = (Vec)(floor | bit);
        for (int i = 0; i < size; i += LANES) {
            Vec weight = vec_load(weights + i, size - i);
            kept += vec_where(weight >= trial, count_words ? vec_splat(1) : weight);
        }
        if (vec_sum(kept) >= amount)
            floor |= bit;
    }
    return ((Vec)floor)[0];
}

static int32_t sample(const ChooseArgs *args, int row, const float *log_probs, float *weights)
{
    const int size = args->log_probs.columns;
    for (int i = 0; i < size; i += LANES)
        vec_store(weights + i, vec_load(log_probs + i, size - i) / args->temperature, size - i);
    for (int i = args->forbidden_offsets[row]; i < args->forbidden_offsets[row + 1]; i++)
        weights[args->forbidden[i]] = -INFINITY;
    float total = exponentiate_and_sum(weights, size, floats_highest(weights, size));
    float by_share = args->top_p > 0 ? highest_floor(weights, size, args->top_p * total, false) : 0;
    float by_count = args->top_k > 0 ? highest_floor(weights, size, (float)args->top_k, true) : 0;
    float floor = MAX(by_share, by_count);

    double left = 0;
    for (int i = 0; i < size; i++)
        left += weights[i] >= floor ? weights[i] : 0;
    left *= args->draws[row];
    int32_t drawn = 0;
    for (int i = 0; i < size && left >= 0; i++) {
        if (weights[i] >= floor && weights[i] > 0) {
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
            ranking_clear(ranking_of(choice, r));
            ranking_scan(ranking_of(choice, r), log_probs, args->log_probs.columns, 0);
            ranking_sort(ranking_of(choice, r));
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
