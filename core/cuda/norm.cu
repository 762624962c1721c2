/* Layer and RMS normalisation, a warp to a row. A row is read several times, but only the first time from memory. */
#include "core/cuda/column_sums.cuh"

static constexpr int ROWS_IN_BLOCK = 4;

struct Moments {
    float mean, inverse_deviation;
};

DEVICE Quad standardise(Quad x, Moments moments)
{
    return (x + splat(-moments.mean)) * splat(moments.inverse_deviation);
}

template <typename Visit> DEVICE void for_own_columns(int columns, Visit visit)
{
    for (int column = threadIdx.x % WARP * 4; column < columns; column += 4 * WARP)
        visit(column);
}

DEVICE Moments moments_of(const NormArgs &args, int row)
{
    const int size = args.input.columns;
    float sum = 0, squares = 0;
    for (int first = threadIdx.x % WARP * 4; first < size && args.bias; first += 16 * WARP) {
        uint4 fetched[4];
        EACH_OF_QUAD (i)
            fetched[i] = fetch(args.input, row, first + i * 4 * WARP);
        EACH_OF_QUAD (i)
            sum += sum_of(widen(fetched[i], TYPE_F32));
    }
    const float mean = warp_reduce(sum, Add()) / (float)size;
    for_own_columns(size, [&](int column) {
        const Quad centred = first_of(load(args.input, row, column) + splat(-mean), size - column, 0);
        squares += sum_of(centred * centred);
    });
    return {mean, 1 / sqrtf(warp_reduce(squares, Add()) / (float)size + args.epsilon)};
}

static __global__ void norm_kernel(NormArgs args)
{
    const int row = blockIdx.x * ROWS_IN_BLOCK + threadIdx.x / WARP, size = args.input.columns;
    if (row >= args.input.rows)
        return;
    args.input.type = TYPE_F32; /* tells the compiler */
    const Moments moments = moments_of(args, row);
    for_own_columns(size, [&](int column) {
        const Quad gain = load(as_row(args.gain, size), 0, column);
        const Quad bias = args.bias ? load(as_row(args.bias, size), 0, column) : Quad{};
        store(args.output, row, column, standardise(load(args.input, row, column), moments) * gain + bias);
    });
}

static void norm(Device *device, const NormArgs *args)
{
    launch(gpu_of(device), norm_kernel, DIVIDE_UP(args->input.rows, ROWS_IN_BLOCK), ROWS_IN_BLOCK * WARP, *args);
}

/* Leaves each row's moments for the sums down the columns. */
static __global__ void norm_grad_kernel(NormGradArgs args, Moments *by_row)
{
    NormArgs &forward = args.forward;
    const int row = blockIdx.x * ROWS_IN_BLOCK + threadIdx.x / WARP, size = forward.input.columns;
    if (row >= forward.input.rows)
        return;
    forward.input.type = TYPE_F32;
    const Moments moments = moments_of(forward, row);
    if (threadIdx.x % WARP == 0)
        by_row[row] = moments;
    const auto standard = [&](int column) { return standardise(load(forward.input, row, column), moments); };
    const auto standard_grad = [&](int column) {
        return load(as_row(forward.gain, size), 0, column) * load(forward.output, row, column);
    };
    float sum = 0, along_input = 0;
    for_own_columns(size, [&](int column) {
        const Quad grad = standard_grad(column);
        sum += sum_of(grad);
        along_input += sum_of(grad * standard(column));
    });
    const float mean = forward.bias ? warp_reduce(sum, Add()) / (float)size : 0;
    const float slope = warp_reduce(along_input, Add()) / (float)size;
    for_own_columns(size, [&](int column) {
        const Quad grad = standard_grad(column) + splat(-mean) + standard(column) * splat(-slope);
        put(args.input_grad, row, column, grad * splat(moments.inverse_deviation), args.accumulate);
    });
}

struct NormTerms {
    static constexpr int COUNT = 2;
    struct Fetched {
        uint4 input, grad;
        Moments moments;
    };
    float *results[COUNT]; /* the gain's gradient and the bias's */
    Matrix input, output_grad;
    const Moments *by_row;

    __device__ Fetched fetch_terms(int row, int column) const
    {
        return {fetch(input, row, column), fetch(output_grad, row, column), row < input.rows ? by_row[row] : Moments{}};
    }

    __device__ void add_terms(const Fetched &fetched, Quad *sums) const
    {
        const Quad grad = widen(fetched.grad, output_grad.type);
        sums[0] = sums[0] + grad * standardise(widen(fetched.input, TYPE_F32), fetched.moments);
        sums[1] = sums[1] + grad;
    }
};

static void norm_grad(Device *device, const NormGradArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const Matrix input = args->forward.input;
    auto *by_row = static_cast<Moments *>(gpu_scratch(gpu, SCRATCH_SUMS, input.rows * sizeof(Moments)));
    launch(gpu, norm_grad_kernel, DIVIDE_UP(input.rows, ROWS_IN_BLOCK), ROWS_IN_BLOCK * WARP, *args, by_row);
    add_column_sums(gpu, NormTerms{{args->gain_grad, args->bias_grad}, input, args->forward.output, by_row}, input.rows,
                    input.columns);
}

void fill_norm(Kernels *kernels)
{
    kernels->norm = norm;
    kernels->norm_grad = norm_grad;
}
