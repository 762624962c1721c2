/* Muon's step. Matrices of one shape are stacked, so that each product is one batched GEMM. */
#include "core/cuda/blas.cuh"
#include "core/cuda/clipping.cuh"
#include "core/cuda/reduce.cuh"

/* A matrix gets up to WARP blocks, so that one warp can add up their sums. The elements bound the scratch memory. */
static constexpr int THREADS = 256, MAX_BATCH = 64, MAX_BATCH_ELEMENTS = 1 << 23;

/* In the kernels, blockIdx.y is the matrix. */
struct Batch {
    UpdateArgs update;
    size_t offsets[MAX_BATCH];
    Matrix stack;   /* [matrices, elements of one] */
    float *squares; /* [matrices, WARP]: of each block's part of the direction */

    __device__ Matrix in(float *block) const
    {
        return as_row(block + offsets[blockIdx.y], stack.columns);
    }

    template <typename Visit> __device__ void for_own_quads(Visit visit) const
    {
        for (int at = 4 * (blockIdx.x * THREADS + threadIdx.x); at < stack.columns; at += 4 * THREADS * gridDim.x)
            visit(at);
    }
};

/* Updates the moments, and replaces the gradient by Nesterov's direction. */
static __global__ void direction_kernel(Batch batch)
{
    const UpdateArgs &args = batch.update;
    const float scale = clipped_scale(args), second_share = (float)(1 - args.beta2);
    const Matrix gradients = batch.in(args.gradient), firsts = batch.in(args.first_moment),
                 seconds = batch.in(args.second_moment);
    float squares = 0;
    batch.for_own_quads([&](int at) {
        Quad direction = {};
        if (scale >= 0) {
            const Quad gradient = load(gradients, 0, at) * splat(scale), second = load(seconds, 0, at);
            const Quad first = toward(load(firsts, 0, at), gradient, 1 - MUON_MOMENTUM);
            store(firsts, 0, at, first);
            store(seconds, 0, at, toward(second, gradient * gradient, second_share));
            direction = toward(first, gradient, 1 - MUON_MOMENTUM);
        }
        store(gradients, 0, at, direction);
        squares += sum_of(direction * direction);
    });
    squares = block_reduce(squares, Add());
    if (threadIdx.x == 0)
        batch.squares[blockIdx.y * WARP + blockIdx.x] = squares;
}

/* Moves the direction to the stack, at a norm of 1. */
static __global__ void normalize_kernel(Batch batch)
{
    const unsigned lane = threadIdx.x % WARP;
    const float squares = warp_reduce(lane < gridDim.x ? batch.squares[blockIdx.y * WARP + lane] : 0, Add());
    const float factor = 1 / fmaxf(sqrtf(squares), MUON_MIN_NORM);
    const Matrix direction = batch.in(batch.update.gradient);
    batch.for_own_quads([&](int at) {
        store(batch.stack, blockIdx.y, at, load(direction, 0, at) * splat(factor));
        store(direction, 0, at, {});
    });
}

static __global__ void apply_kernel(Batch batch, float scale, float weight_decay)
{
    if (clipped_scale(batch.update) < 0)
        return;
    const Matrix values = batch.in(batch.update.values);
    batch.for_own_quads([&](int at) {
        const Quad old = load(values, 0, at);
        const Quad step = load(batch.stack, blockIdx.y, at) * splat(scale) + old * splat(weight_decay);
        store(values, 0, at, old + step * splat(-batch.update.rate));
    });
}

/* One Newton-Schulz iteration. For a tall x, A is the smaller x' * x, and multiplies from the right. */
static void iterate(Gpu *gpu, int count, Matrix next, Matrix x, Matrix gram, Matrix polynomial)
{
    const bool tall = x.rows > x.columns;
    blas_multiply(gpu, {x, x, gram, tall, !tall, {}, nullptr, 1, 0, count});
    blas_multiply(gpu, {gram, gram, polynomial, false, false, gram, nullptr, MUON_QUINTIC, MUON_CUBIC, count});
    blas_multiply(
        gpu, {tall ? x : polynomial, tall ? polynomial : x, next, false, false, x, nullptr, 1, MUON_LINEAR, count});
}

static void update_batch(Gpu *gpu, const MuonArgs &args, const MuonMatrix *matrices, int count)
{
    const int rows = matrices->rows, columns = matrices->columns, size = rows * columns, side = MIN(rows, columns);
    const Matrix stacks = gpu_scratch_matrix(gpu, SCRATCH_OPERAND, 4, count * size, args.type);
    auto *squares = static_cast<float *>(gpu_scratch(gpu, SCRATCH_WORK, sizeof(float) * MAX_BATCH * WARP));
    if (!stacks.data || !squares)
        return;
    const auto stack = [&](int index) { return matrix_at(stacks, index, 0); };
    Batch batch = {args.update, {}, matrix_dense(stack(0), count, size, args.type), squares};
    for (int i = 0; i < count; i++)
        batch.offsets[i] = matrices[i].offset;
    const dim3 blocks(MIN(DIVIDE_UP(size, 4 * THREADS), WARP), count);
    launch(gpu, direction_kernel, blocks, THREADS, batch);
    launch(gpu, normalize_kernel, blocks, THREADS, batch);
    for (int i = 0; i < MUON_ITERATIONS; i++)
        iterate(gpu, count, matrix_dense(stack((i + 1) % 2), rows, columns, args.type),
                matrix_dense(stack(i % 2), rows, columns, args.type), matrix_dense(stack(2), side, side, args.type),
                matrix_dense(stack(3), side, side, args.type));
    batch.stack.data = stack(MUON_ITERATIONS % 2);
    launch(gpu, apply_kernel, blocks, THREADS, batch, MUON_RMS * sqrtf((float)MAX(rows, columns)), args.weight_decay);
}

static void muon(Device *device, const MuonArgs *args)
{
    for (const MuonMatrix *first = args->matrices, *end = first + args->count; first < end;) {
        const int most = MIN(MIN((int)(end - first), MAX_BATCH), MAX_BATCH_ELEMENTS / (first->rows * first->columns));
        int count = 1;
        while (count < most && first[count].rows == first->rows && first[count].columns == first->columns)
            count++;
        update_batch(gpu_of(device), *args, first, count);
        first += count;
    }
}

void fill_muon(Kernels *kernels)
{
    kernels->muon = muon;
}
