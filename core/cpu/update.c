/* The gradient norm, the optimiser step and the moving average, over the flat blocks of parameters. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

/* A block may have more than INT_MAX elements, so the parallel loops count chunks. */
enum { CHUNK = SUM_CHUNK };

static int chunks_in(size_t count)
{
    return (int)DIVIDE_UP(count, CHUNK);
}

static int chunk_size(size_t count, int chunk)
{
    return (int)MIN(count - (size_t)chunk * CHUNK, CHUNK);
}

typedef struct Squares {
    const float *gradient;
    size_t count;
    float *by_chunk;
    Totals *totals;
} Squares;

static void square_chunk(const void *context, int chunk, int end, void *scratch)
{
    (void)end, (void)scratch;
    const Squares *job = context;
    const float *values = job->gradient + (size_t)chunk * CHUNK;
    Vec sum = {0};
    for (int i = 0, size = chunk_size(job->count, chunk); i < size; i += LANES)
        sum += vec_load(values + i, size - i) * vec_load(values + i, size - i);
    job->by_chunk[chunk] = vec_sum(sum);
}

static void add_chunks(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Squares *job = context;
    for (int chunk = first; chunk < end; chunk++)
        job->totals->gradient_squares += job->by_chunk[chunk];
}

static void sum_squares(Device *device, const float *gradient, size_t count, Totals *totals)
{
    int chunks = chunks_in(count);
    Squares job = {gradient, count, cpu_shared_scratch(device, chunks * sizeof(float)), totals};
    cpu_parallel(device, chunks, 1, 0, square_chunk, &job);
    cpu_parallel(device, chunks, chunks, 0, add_chunks, &job);
}

typedef struct Update {
    UpdateArgs args;
    float scale, step_size, root_correction;
} Update;

static void update_chunk(const void *context, int chunk, int end, void *scratch)
{
    (void)end, (void)scratch;
    const Update job = *(const Update *)context;
    const float first_share = (float)(1 - job.args.beta1), second_share = (float)(1 - job.args.beta2);
    size_t at = (size_t)chunk * CHUNK;
    for (int left = chunk_size(job.args.count, chunk); left > 0; left -= LANES, at += LANES) {
        Vec direction = vec_load(job.args.gradient + at, left) * job.scale;
        vec_store(job.args.gradient + at, (Vec){0}, left);
        if (job.args.first_moment) {
            Vec first = vec_load(job.args.first_moment + at, left),
                second = vec_load(job.args.second_moment + at, left);
            first += (direction - first) * first_share;
            second += (direction * direction - second) * second_share;
            vec_store(job.args.first_moment + at, first, left);
            vec_store(job.args.second_moment + at, second, left);
            direction = first / (vec_sqrt(second) * job.root_correction + (float)job.args.epsilon);
        }
        vec_add_to(job.args.values + at, direction * -job.step_size, left);
    }
}

static void update(Device *device, const UpdateArgs *args)
{
    double norm = sqrt(args->totals->gradient_squares) * args->gradient_scale;
    if (!isfinite(norm)) {
        device->kernels->zero(device, args->gradient, args->count * sizeof(float));
        return;
    }
    Update job = {*args, args->gradient_scale, args->rate, 1};
    if (args->max_norm > 0)
        job.scale *= (float)fmin(1, args->max_norm / (norm + 1e-6));
    if (args->first_moment) {
        job.step_size = (float)(args->rate / (1 - pow(args->beta1, (double)args->moment_steps)));
        job.root_correction = (float)(1 / sqrt(1 - pow(args->beta2, (double)args->moment_steps)));
    }
    cpu_parallel(device, chunks_in(args->count), 1, 0, update_chunk, &job);
}

typedef struct Blend {
    float *average;
    const float *values;
    size_t count;
    float share;
} Blend;

static void blend_chunk(const void *context, int chunk, int end, void *scratch)
{
    (void)end, (void)scratch;
    const Blend job = *(const Blend *)context;
    size_t at = (size_t)chunk * CHUNK;
    for (int left = chunk_size(job.count, chunk); left > 0; left -= LANES, at += LANES)
        vec_add_to(job.average + at, (vec_load(job.values + at, left) - vec_load(job.average + at, left)) * job.share,
                   left);
}

static void blend(Device *device, float *average, const float *values, size_t count, float share_of_values)
{
    cpu_parallel(device, chunks_in(count), 1, 0, blend_chunk, &(Blend){average, values, count, share_of_values});
}

void ISA_NAME(fill_update)(Kernels *kernels)
{
    kernels->sum_squares = sum_squares;
    kernels->update = update;
    kernels->blend = blend;
}
