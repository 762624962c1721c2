/* The gradient norm, the optimiser step and the moving average, over the flat blocks of parameters. */
#include "core/cuda/reduce.cuh"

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

static __global__ void sum_squares_kernel(const float *gradient, size_t count, Totals *totals, float *by_block,
                                          unsigned *arrivals)
{
    float sum = 0;
    for_own_places(count, [&](Place place) {
        const Quad quad = place.read(gradient);
        sum += sum_of(quad * quad);
    });
    sum = block_reduce(sum, Add());
    if (threadIdx.x == 0)
        by_block[blockIdx.x] = sum;
    if (!is_last_block(arrivals, gridDim.x))
        return;
    double total = 0;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += THREADS)
        total += __ldcg(by_block + block);
    total = block_reduce(total, Add());
    if (threadIdx.x == 0)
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
    const double norm = sqrt(args.totals->gradient_squares) * args.gradient_scale;
    const bool finite = norm <= DBL_MAX;
    const float scale = args.gradient_scale * (args.max_norm > 0 ? (float)fmin(1.0, args.max_norm / (norm + 1e-6)) : 1);
    for_own_places(args.count, [&](Place place) {
        if (finite) {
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

static __global__ void blend_kernel(float *average, const float *values, size_t count, float share)
{
    for_own_places(count, [&](Place place) {
        const Quad old = place.read(average);
        place.write(average, old + (place.read(values) + old * splat(-1)) * splat(share));
    });
}

static void blend(Device *device, float *average, const float *values, size_t count, float share_of_values)
{
    launch(gpu_of(device), blend_kernel, blocks_for(count), THREADS, average, values, count, share_of_values);
}

void fill_update(Kernels *kernels)
{
    kernels->sum_squares = sum_squares;
    kernels->update = update;
    kernels->blend = blend;
}
