/* The gradient norm, the optimisers' steps and the moving average. */
#include "core/cpu/clipping.h"
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

#include <string.h>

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
    Update job = {*args, clipped_scale(args->totals, args->gradient_scale, args->max_norm), args->rate, 1};
    if (isnan(job.scale)) {
        device->kernels->zero(device, args->gradient, args->count * sizeof(float));
        return;
    }
    if (args->first_moment) {
        job.step_size = (float)(args->rate / (1 - pow(args->beta1, (double)args->moment_steps)));
        job.root_correction = (float)(1 / sqrt(1 - pow(args->beta2, (double)args->moment_steps)));
    }
    cpu_parallel(device, chunks_in(args->count), 1, 0, update_chunk, &job);
}

/* Adafactor sums over bands of this many rows, and then over the bands in order. */
enum { BAND_ROWS = 64 };

typedef struct Adafactor {
    AdafactorArgs args;
    int bands;
    float scale;
    float *column_squares;                    /* [bands, columns] */
    float *column_factors;                    /* [columns]: what a column's moments multiply its gradient by */
    float *value_squares, *direction_squares; /* [bands] */
    float root_of_mean, step_size;
} Adafactor;

static double sum_in_order(const float *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static void update_row_moments(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Adafactor job = *(const Adafactor *)context;
    const int columns = job.args.columns;
    float *column_squares = job.column_squares + (size_t)(first / BAND_ROWS) * columns;
    memset(column_squares, 0, columns * sizeof *column_squares);
    Vec value_squares = {0};
    for (int row = first; row < end; row++) {
        const size_t start = (size_t)row * columns;
        Vec squares = {0};
        for (int i = 0; i < columns; i += LANES) {
            const Vec gradient = vec_load(job.args.gradient + start + i, columns - i) * job.scale;
            const Vec values = vec_load(job.args.values + start + i, columns - i);
            vec_add_to(column_squares + i, gradient * gradient, columns - i);
            squares += gradient * gradient;
            value_squares += values * values;
        }
        float *moment = &job.args.row_moments[row];
        *moment =
            *moment * (1 - job.args.share) + (vec_sum(squares) / (float)columns + ADAFACTOR_EPSILON) * job.args.share;
    }
    job.value_squares[first / BAND_ROWS] = vec_sum(value_squares);
}

static void update_column_moments(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Adafactor job = *(const Adafactor *)context;
    for (int i = first; i < end; i += LANES) {
        Vec squares = {0};
        for (int band = 0; band < job.bands; band++)
            squares += vec_load(job.column_squares + (size_t)band * job.args.columns + i, end - i);
        const Vec moment = vec_load(job.args.column_moments + i, end - i) * (1 - job.args.share) +
                           (squares / (float)job.args.rows + ADAFACTOR_EPSILON) * job.args.share;
        vec_store(job.args.column_moments + i, moment, end - i);
        vec_store(job.column_factors + i, 1 / vec_sqrt(moment), end - i);
    }
}

static ALWAYS_INLINE float row_factor(const Adafactor *job, int row)
{
    return job->scale * job->root_of_mean / sqrtf(job->args.row_moments[row]);
}

static void square_directions(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Adafactor job = *(const Adafactor *)context;
    const int columns = job.args.columns;
    Vec squares = {0};
    for (int row = first; row < end; row++) {
        const float *gradient = job.args.gradient + (size_t)row * columns, factor = row_factor(&job, row);
        for (int i = 0; i < columns; i += LANES) {
            const Vec direction =
                vec_load(gradient + i, columns - i) * factor * vec_load(job.column_factors + i, columns - i);
            squares += direction * direction;
        }
    }
    job.direction_squares[first / BAND_ROWS] = vec_sum(squares);
}

static void apply_directions(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Adafactor job = *(const Adafactor *)context;
    const int columns = job.args.columns;
    for (int row = first; row < end; row++) {
        float *gradient = job.args.gradient + (size_t)row * columns, *values = job.args.values + (size_t)row * columns;
        const float factor = row_factor(&job, row) * -job.step_size;
        for (int i = 0; i < columns; i += LANES) {
            const int left = columns - i;
            vec_add_to(values + i, vec_load(gradient + i, left) * factor * vec_load(job.column_factors + i, left),
                       left);
            vec_store(gradient + i, (Vec){0}, left);
        }
    }
}

static void adafactor(Device *device, const AdafactorArgs *args)
{
    const int rows = args->rows, columns = args->columns, bands = DIVIDE_UP(rows, BAND_ROWS);
    const size_t count = (size_t)rows * columns;
    Adafactor job = {*args, bands, clipped_scale(args->totals, args->gradient_scale, args->max_norm)};
    job.column_squares = cpu_shared_scratch(device, ((size_t)(bands + 1) * columns + 2 * bands) * sizeof(float));
    if (isnan(job.scale) || !job.column_squares) {
        device->kernels->zero(device, args->gradient, count * sizeof(float));
        return;
    }
    job.column_factors = job.column_squares + (size_t)bands * columns;
    job.value_squares = job.column_factors + columns;
    job.direction_squares = job.value_squares + bands;

    cpu_parallel(device, rows, BAND_ROWS, 0, update_row_moments, &job);
    cpu_parallel(device, columns, 16 * LANES, 0, update_column_moments, &job);
    job.root_of_mean = (float)sqrt(sum_in_order(args->row_moments, rows) / rows);
    cpu_parallel(device, rows, BAND_ROWS, 0, square_directions, &job);
    const double value_rms = sqrt(sum_in_order(job.value_squares, bands) / (double)count);
    const double direction_rms = sqrt(sum_in_order(job.direction_squares, bands) / (double)count);
    job.step_size = (float)(args->rate * fmax(value_rms, ADAFACTOR_MIN_RMS) / fmax(direction_rms, 1));
    cpu_parallel(device, rows, BAND_ROWS, 0, apply_directions, &job);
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
    kernels->adafactor = adafactor;
    kernels->blend = blend;
}
