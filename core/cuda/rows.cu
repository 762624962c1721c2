/* Embedding lookup and its gradient, gathering and scattering of rows, and elementwise products. */
#include "core/cuda/reduce.cuh"

static __global__ void embed_kernel(QuadGrid shape, EmbedArgs args)
{
    int row, column;
    if (!find_quad(shape, row, column))
        return;
    Quad x = load(args.table, args.ids[row], column) * splat(args.scale);
    if (args.position_table.data)
        x = x + load(args.position_table, args.positions[row], column);
    store(args.rows, row, column, x * drop_factors(args.dropout, row, column));
}

static void embed(Device *device, const EmbedArgs *args)
{
    launch_by_quads(gpu_of(device), embed_kernel, args->rows.rows, args->rows.columns, *args);
}

static constexpr int EMBED_WARPS = 8;

/* The block of a token's first row adds up all of that token's rows, so no two blocks write to one place. It takes a
 * band of columns; each warp searches its share of the ids, and the warps' sums are added in order. */
static __global__ void embed_grad_kernel(EmbedArgs args)
{
    __shared__ Quad sums[EMBED_WARPS][WARP];
    const int first = blockIdx.x, id = args.ids[first], lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    bool seen_earlier = false;
    for (int row = threadIdx.x; row < first; row += blockDim.x)
        seen_earlier |= args.ids[row] == id;
    if (__syncthreads_or(seen_earlier))
        return;

    const int column = 4 * (blockIdx.y * WARP + lane);
    Quad sum = {};
    for (int base = first + warp * WARP; base < args.rows.rows; base += blockDim.x) {
        const bool matches = base + lane < args.rows.rows && args.ids[base + lane] == id;
        for (unsigned left = __ballot_sync(ALL_LANES, matches); left; left &= left - 1) {
            const int row = base + __ffs((int)left) - 1;
            sum = sum + load(args.rows, row, column) * drop_factors(args.dropout, row, column);
        }
    }
    sums[warp][lane] = sum;
    __syncthreads();
    if (warp > 0)
        return;
    for (int other = 1; other < EMBED_WARPS; other++)
        sum = sum + sums[other][lane];
    put(args.table, id, column, sum * splat(args.scale), true);
}

static void embed_grad(Device *device, const EmbedArgs *args)
{
    launch(gpu_of(device), embed_grad_kernel, dim3(args->rows.rows, DIVIDE_UP(args->rows.columns, 4 * WARP)),
           EMBED_WARPS * WARP, *args);
}

static __global__ void move_kernel(QuadGrid shape, MoveArgs args)
{
    int i, column;
    if (!find_quad(shape, i, column))
        return;
    const Quad x =
        load(args.from, args.from_rows ? args.from_rows[i] : i, column) * splat(args.scale != 0 ? args.scale : 1);
    put(args.to, args.to_rows ? args.to_rows[i] : i, column, x * drop_factors(args.dropout, i, column),
        args.accumulate);
}

static void move(Device *device, const MoveArgs *args)
{
    launch_by_quads(gpu_of(device), move_kernel, args->count, args->to.columns, *args);
}

static __global__ void multiply_kernel(QuadGrid shape, MultiplyArgs args)
{
    int row, column;
    if (find_quad(shape, row, column))
        put(args.output, row, column, load(args.left, row, column) * load(args.right, row, column), args.accumulate);
}

static void multiply(Device *device, const MultiplyArgs *args)
{
    launch_by_quads(gpu_of(device), multiply_kernel, args->output.rows, args->output.columns, *args);
}

void fill_rows(Kernels *kernels)
{
    kernels->embed = embed;
    kernels->embed_grad = embed_grad;
    kernels->move = move;
    kernels->multiply = multiply;
}
