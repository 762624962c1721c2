/* The gradient norm, the optimisers' steps and the moving average. */
#include "core/cuda/clipping.cuh"
#include "core/cuda/column_sums.cuh"

static constexpr int THREADS = 256, MAX_BLOCKS = 2048;

static unsigned blocks_for(size_t count)
{
    return (unsigned)MIN(DIVIDE_UP(count, 4 * THREADS), (size_t)MAX_BLOCKS);
}

/* The position of one quad in each flat block. A block may have more than INT_MAX elements. */
struct Place {
    size_t first;
    int count;

    __device__ Quad read(const float *block) const
    {
        return load(as_row(block + first, count), 0, 0);
    }

    __device__ void write(float *block, Quad quad) const
    {
        store(as_row(block + first, count), 0, 0, quad);
    }
};

template <typename Visit> DEVICE void for_own_places(size_t count, Visit visit)
{
    for (size_t first = 4 * (blockIdx.x * THREADS + threadIdx.x); first < count; first += 4 * THREADS * gridDim.x)
        visit(Place{first, (int)MIN(count - first, (size_t)4)});
}

/* Sums `own` over the grid, in a fixed order. True in the last block to finish, whose threads all get the total. */
DEVICE bool grid_sum(float own, float *by_block, unsigned *arrivals, double *total)
{
    own = block_reduce(own, Add());
    if (threadIdx.x == 0)
        by_block[blockIdx.x] = own;
    if (!is_last_block(arrivals, gridDim.x))
        return false;
    double sum = 0;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += THREADS)
        sum += __ldcg(by_block + block);
    *total = block_reduce(sum, Add());
    return true;
}

static __global__ void sum_squares_kernel(const float *gradient, size_t count, Totals *totals, float *by_block,
                                          unsigned *arrivals)
{
    float sum = 0;
    for_own_places(count, [&](Place place) {
        const Quad quad = place.read(gradient);
        sum += sum_of(quad * quad);
    });
    double total;
    if (grid_sum(sum, by_block, arrivals, &total) && threadIdx.x == 0)
        totals->gradient_squares += total;
}

static void sum_squares(Device *device, const float *gradient, size_t count, Totals *totals)
{
    Gpu *gpu = gpu_of(device);
    auto *by_block = static_cast<float *>(gpu_scratch(gpu, SCRATCH_WORK, MAX_BLOCKS * sizeof(float)));
    launch(gpu, sum_squares_kernel, blocks_for(count), THREADS, gradient, count, totals, by_block, gpu->arrivals);
}

/* Constants of the step that the host computes, in float32. */
struct Step {
    float size, first_share, second_share, root_correction, epsilon;
};

DEVICE Quad adam_direction(const UpdateArgs &args, Step step, Place place, Quad gradient)
{
    Quad first = place.read(args.first_moment), second = place.read(args.second_moment), direction;
    EACH_OF_QUAD (i) {
        first.at[i] += (gradient.at[i] - first.at[i]) * step.first_share;
        second.at[i] += (gradient.at[i] * gradient.at[i] - second.at[i]) * step.second_share;
        direction.at[i] = first.at[i] / (sqrtf(second.at[i]) * step.root_correction + step.epsilon);
    }
    place.write(args.first_moment, first);
    place.write(args.second_moment, second);
    return direction;
}

static __global__ void update_kernel(UpdateArgs args, Step step)
{
    const float scale = clipped_scale(args);
    for_own_places(args.count, [&](Place place) {
        if (scale >= 0) {
            const Quad values = place.read(args.values), gradient = place.read(args.gradient) * splat(scale);
            const Quad direction = args.first_moment ? adam_direction(args, step, place, gradient) : gradient;
            place.write(args.values, values + direction * splat(-step.size));
        }
        place.write(args.gradient, {});
    });
}

static void update(Device *device, const UpdateArgs *args)
{
    Step step = {args->rate, (float)(1 - args->beta1), (float)(1 - args->beta2), 1, (float)args->epsilon};
    if (args->first_moment) {
        step.size = (float)(args->rate / (1 - pow(args->beta1, (double)args->moment_steps)));
        step.root_correction = (float)(1 / sqrt(1 - pow(args->beta2, (double)args->moment_steps)));
    }
    launch(gpu_of(device), update_kernel, blocks_for(args->count), THREADS, *args, step);
}

/* The squares of a matrix's elements, for add_column_sums. */
struct SquareTerms : PlainTerms {
    __device__ void add_terms(Fetched fetched, Quad *sums) const
    {
        const Quad quad = widen(fetched, TYPE_F32);
        sums[0] = sums[0] + quad * quad;
    }
};

/* What one of Adafactor's kernels leaves for the next. In each, a warp takes a row at a time. */
struct Adafactor {
    float root_of_mean, value_rms, step_size;
    float by_block[MAX_BLOCKS];
};

template <typename Visit> DEVICE void for_own_rows(int rows, Visit visit)
{
    for (int row = (blockIdx.x * THREADS + threadIdx.x) / WARP; row < rows; row += gridDim.x * THREADS / WARP)
        visit(row);
}

/* Calls visit(column, place) for this lane's share of a row. */
template <typename Visit> DEVICE void for_own_columns(const AdafactorArgs &args, int row, Visit visit)
{
    for (int column = 4 * (threadIdx.x % WARP); column < args.columns; column += 4 * WARP)
        visit(column, Place{(size_t)row * args.columns + column, MIN(args.columns - column, 4)});
}

DEVICE void update_moment(float *moment, float mean_square, float share)
{
    *moment = *moment * (1 - share) + (mean_square + ADAFACTOR_EPSILON) * share;
}

/* `column_squares` holds the sums of the unscaled gradient's squares, and is replaced by the columns' factors. */
static __global__ void adafactor_moments_kernel(AdafactorArgs args, Adafactor *job, float *column_squares,
                                                unsigned *arrivals)
{
    const float scale = clipped_scale(args);
    if (scale < 0)
        return;
    float value_squares = 0;
    for_own_rows(args.rows, [&](int row) {
        float squares = 0;
        for_own_columns(args, row, [&](int, Place place) {
            const Quad gradient = place.read(args.gradient) * splat(scale), values = place.read(args.values);
            squares += sum_of(gradient * gradient);
            value_squares += sum_of(values * values);
        });
        squares = warp_reduce(squares, Add());
        if (threadIdx.x % WARP == 0)
            update_moment(args.row_moments + row, squares / (float)args.columns, args.share);
    });
    double total;
    if (!grid_sum(value_squares, job->by_block, arrivals, &total))
        return;
    for (int column = threadIdx.x; column < args.columns; column += THREADS) {
        float *moment = args.column_moments + column;
        update_moment(moment, column_squares[column] * scale * scale / (float)args.rows, args.share);
        column_squares[column] = 1 / sqrtf(*moment);
    }
    double moments = 0;
    for (int row = threadIdx.x; row < args.rows; row += THREADS)
        moments += __ldcg(args.row_moments + row);
    moments = block_reduce(moments, Add());
    if (threadIdx.x == 0) {
        job->root_of_mean = (float)sqrt(moments / args.rows);
        job->value_rms = (float)sqrt(total / args.rows / args.columns);
    }
}

/* Calls visit(place, direction) for this thread's share of the matrix. */
template <typename Visit>
DEVICE void for_own_directions(const AdafactorArgs &args, float scale, const float *column_factors, Visit visit)
{
    for_own_rows(args.rows, [&](int row) {
        const Quad row_factor = splat(scale / sqrtf(args.row_moments[row]));
        for_own_columns(args, row, [&](int column, Place place) {
            const Quad factors = Place{(size_t)column, place.count}.read(column_factors);
            visit(place, place.read(args.gradient) * row_factor * factors);
        });
    });
}

static __global__ void adafactor_step_size_kernel(AdafactorArgs args, Adafactor *job, const float *column_factors,
                                                  unsigned *arrivals)
{
    const float scale = clipped_scale(args);
    if (scale < 0)
        return;
    float squares = 0;
    for_own_directions(args, scale * job->root_of_mean, column_factors,
                       [&](Place, Quad direction) { squares += sum_of(direction * direction); });
    double total;
    if (grid_sum(squares, job->by_block, arrivals, &total) && threadIdx.x == 0)
        job->step_size = args.rate * fmaxf(job->value_rms, ADAFACTOR_MIN_RMS) /
                         fmaxf((float)sqrt(total / args.rows / args.columns), 1);
}

static __global__ void adafactor_apply_kernel(AdafactorArgs args, const Adafactor *job, const float *column_factors)
{
    const float scale = clipped_scale(args);
    for_own_directions(args, scale * job->root_of_mean, column_factors, [&](Place place, Quad direction) {
        if (scale >= 0)
            place.write(args.values, place.read(args.values) + direction * splat(-job->step_size));
        place.write(args.gradient, {});
    });
}

static void adafactor(Device *device, const AdafactorArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const size_t column_bytes = args->columns * sizeof(float);
    auto *job = static_cast<Adafactor *>(gpu_scratch(gpu, SCRATCH_OPERAND, sizeof(Adafactor)));
    auto *by_column = static_cast<float *>(gpu_scratch(gpu, SCRATCH_SUMS, column_bytes));
    if (!job || !by_column)
        return;
    device->kernels->zero(device, by_column, column_bytes);
    const Matrix gradient = matrix_dense(args->gradient, args->rows, args->columns, TYPE_F32);
    add_column_sums(gpu, SquareTerms{{{by_column}, gradient}}, args->rows, args->columns);
    const unsigned blocks = MIN(DIVIDE_UP(args->rows, THREADS / WARP), MAX_BLOCKS);
    launch(gpu, adafactor_moments_kernel, blocks, THREADS, *args, job, by_column, gpu->arrivals);
    launch(gpu, adafactor_step_size_kernel, blocks, THREADS, *args, job, by_column, gpu->arrivals);
    launch(gpu, adafactor_apply_kernel, blocks, THREADS, *args, job, by_column);
}

static __global__ void blend_kernel(float *average, const float *values, size_t count, float share)
{
    for_own_places(count,
                   [&](Place place) { place.write(average, toward(place.read(average), place.read(values), share)); });
}

static void blend(Device *device, float *average, const float *values, size_t count, float share_of_values)
{
    launch(gpu_of(device), blend_kernel, blocks_for(count), THREADS, average, values, count, share_of_values);
}

void fill_update(Kernels *kernels)
{
    kernels->sum_squares = sum_squares;
    kernels->update = update;
    kernels->adafactor = adafactor;
    kernels->blend = blend;
}
