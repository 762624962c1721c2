#include "core/cpu/openblas_gemm.h"

#include "core/cpu/cpu.h"

/* Each call packs its operands anew, which costs a block of 128 a tenth of its speed. */
enum { LARGEST_SIDE = 256, SMALLEST_SIDE = 64, ENOUGH_TASKS = 16, SPLIT_DEPTH = 1024, MAX_SPLITS = 16 };

static int count_blocks(int rows, int columns, int side)
{
    return DIVIDE_UP(rows, side) * DIVIDE_UP(columns, side);
}

static int side_for(int rows, int columns, int blocks)
{
    int side = LARGEST_SIDE;
    while (side > SMALLEST_SIDE && count_blocks(rows, columns, side) < blocks)
        side /= 2;
    return side;
}

int openblas_block_side(int rows, int columns)
{
    return side_for(rows, columns, ENOUGH_TASKS);
}

typedef struct Gemm {
    Sgemm whole;
    int side, blocks, splits;
    float *later_sums; /* of each split but the first, dense */
} Gemm;

static Matrix sums_of_split(const Gemm *job, int split)
{
    const Matrix sums = job->whole.sums;
    if (!split)
        return sums;
    return matrix_dense(job->later_sums + (size_t)(split - 1) * sums.rows * sums.columns, sums.rows, sums.columns,
                        TYPE_F32);
}

/* The rows and columns are those after any transposition. */
static Matrix part_of(Matrix matrix, bool transposed, int row, int rows, int column, int columns)
{
    return transposed ? matrix_columns(matrix_rows(matrix, column, columns), row, rows)
                      : matrix_columns(matrix_rows(matrix, row, rows), column, columns);
}

static void multiply_block(const void *context, int task, int end, void *scratch)
{
    (void)end, (void)scratch;
    const Gemm *job = context;
    Sgemm part = job->whole;
    const int split = task / job->blocks, block = task % job->blocks, across = DIVIDE_UP(part.sums.columns, job->side);
    const int row = block / across * job->side, rows = MIN(job->side, part.sums.rows - row);
    const int column = block % across * job->side, columns = MIN(job->side, part.sums.columns - column);
    const int64_t whole_depth = sgemm_depth(&part);
    const int first = (int)(whole_depth * split / job->splits);
    const int depth = (int)(whole_depth * (split + 1) / job->splits) - first;
    part.sums = part_of(sums_of_split(job, split), false, row, rows, column, columns);
    part.left = part_of(part.left, part.left_transposed, row, rows, first, depth);
    part.right = part_of(part.right, part.right_transposed, first, depth, column, columns);
    part.accumulate &= split == 0;
    openblas_multiply(&part);
}

static void add_later_splits(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const Gemm *job = context;
    for (int row = first; row < end; row++)
        for (int split = 1; split < job->splits; split++)
            openblas_add(matrix_at(job->whole.sums, row, 0), matrix_at(sums_of_split(job, split), row, 0),
                         job->whole.sums.columns);
}

void openblas_gemm(Device *device, const Sgemm *product)
{
    const int rows = product->sums.rows, columns = product->sums.columns;
    const bool small = count_blocks(rows, columns, LARGEST_SIDE) < ENOUGH_TASKS;
    Gemm job = {*product, .splits = small ? MIN(DIVIDE_UP(sgemm_depth(product), SPLIT_DEPTH), MAX_SPLITS) : 1};
    job.side = side_for(rows, columns, DIVIDE_UP(ENOUGH_TASKS, job.splits));
    job.blocks = count_blocks(rows, columns, job.side);
    job.later_sums = cpu_shared_scratch(device, sizeof(float) * (job.splits - 1) * rows * columns);
    cpu_parallel(device, job.splits * job.blocks, 1, 0, multiply_block, &job);
    if (job.splits > 1)
        cpu_parallel_rows(device, rows, columns * job.splits, add_later_splits, &job);
}
