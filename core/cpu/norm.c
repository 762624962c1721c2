/* Layer and RMS normalisation. Backward computes a row's moments again, which costs less than storing them. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

#include <string.h>

/* The gain's and bias's gradients are summed over groups of this many rows, and then over the groups in order. */
enum { GROUP_ROWS = 64, GROUP_COLUMNS = 32 };

typedef struct Moments {
    float mean, inverse_deviation;
} Moments;

static ALWAYS_INLINE Moments moments_of(const NormArgs *args, const float *x)
{
    const int size = args->input.columns;
    Vec sum = {0}, squares = {0};
    for (int i = 0; i < size && args->bias; i += LANES)
        sum += vec_load(x + i, size - i);
    float mean = vec_sum(sum) / (float)size;
    for (int i = 0; i < size; i += LANES) {
        Vec centred = vec_load_or(x + i, size - i, mean) - mean;
        squares = vec_fma(centred, centred, squares);
    }
    return (Moments){mean, 1 / sqrtf(vec_sum(squares) / (float)size + args->epsilon)};
}

static ALWAYS_INLINE Vec standardise(const float *x, int left, Moments moments)
{
    return (vec_load(x, left) - moments.mean) * moments.inverse_deviation;
}

static void norm_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const NormArgs args = *(const NormArgs *)context;
    const int size = args.input.columns;
    for (int r = first; r < end; r++) {
        const float *x = matrix_at(args.input, r, 0);
        Moments moments = moments_of(&args, x);
        Row to = row_of(args.output, r);
        for (int i = 0; i < size; i += LANES)
            row_store(to, i,
                      vec_fma(standardise(x + i, size - i, moments), vec_load(args.gain + i, size - i),
                              args.bias ? vec_load(args.bias + i, size - i) : (Vec){0}));
    }
}

static void norm(Device *device, const NormArgs *args)
{
    cpu_parallel_rows(device, args->input.rows, 2 * args->input.columns, norm_rows, args);
}

typedef struct NormGrad {
    const NormGradArgs *args;
    float *partial_sums; /* [groups, 2, padded] */
    int groups, padded;
} NormGrad;

static void norm_grad_group(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const NormGrad *job = context;
    const NormGradArgs args = *job->args;
    const int size = args.input_grad.columns;
    const float *gain = args.forward.gain;
    float *gain_sums = job->partial_sums + (size_t)(first / GROUP_ROWS) * 2 * job->padded,
          *bias_sums = gain_sums + job->padded;
    memset(gain_sums, 0, sizeof(float) * 2 * job->padded);
    for (int r = first; r < end; r++) {
        const float *x = matrix_at(args.forward.input, r, 0);
        Moments moments = moments_of(&args.forward, x);
        Row from = row_of(args.forward.output, r), to = row_of(args.input_grad, r);
        Vec sum = {0}, along_input = {0};
        for (int i = 0; i < size; i += LANES) {
            Vec grad = row_load(from, i), standard = standardise(x + i, size - i, moments);
            vec_add_to(gain_sums + i, grad * standard, LANES);
            vec_add_to(bias_sums + i, grad, LANES);
            grad *= vec_load(gain + i, size - i);
            sum += grad;
            along_input = vec_fma(grad, standard, along_input);
        }
        float mean = args.forward.bias ? vec_sum(sum) / (float)size : 0, slope = vec_sum(along_input) / (float)size;
        for (int i = 0; i < size; i += LANES) {
            Vec grad =
                row_load(from, i) * vec_load(gain + i, size - i) - mean - standardise(x + i, size - i, moments) * slope;
            row_put(to, i, grad * moments.inverse_deviation, args.accumulate);
        }
    }
}

static void add_groups(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const NormGrad *job = context;
    for (int group = 0; group < job->groups; group++) {
        const float *sums = job->partial_sums + (size_t)group * 2 * job->padded;
        for (int i = first; i < end; i += LANES) {
            vec_add_to(job->args->gain_grad + i, vec_load(sums + i, LANES), end - i);
            if (job->args->bias_grad)
                vec_add_to(job->args->bias_grad + i, vec_load(sums + job->padded + i, LANES), end - i);
        }
    }
}

static void norm_grad(Device *device, const NormGradArgs *args)
{
    Matrix shape = args->input_grad;
    NormGrad job = {args, NULL, DIVIDE_UP(shape.rows, GROUP_ROWS), ROUND_UP(shape.columns, LANES)};
    job.partial_sums = cpu_shared_scratch(device, sizeof(float) * job.groups * 2 * job.padded);
    cpu_parallel(device, shape.rows, GROUP_ROWS, 0, norm_grad_group, &job);
    cpu_parallel(device, shape.columns, GROUP_COLUMNS, 0, add_groups, &job);
}

void ISA_NAME(fill_norm)(Kernels *kernels)
{
    kernels->norm = norm;
    kernels->norm_grad = norm_grad;
}
