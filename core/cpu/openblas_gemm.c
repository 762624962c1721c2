#include "core/cpu/openblas_gemm.h"

#include "core/cpu/cpu.h"

enum { MANY_TASKS = 64 };

/* Each call packs its operands anew, which costs a block of 128 a side a tenth of its speed. So small blocks are only
 * for a product that would otherwise have few tasks. */
static int longest_side(int tasks)
{
    return tasks < 16 ? 64 : tasks < MANY_TASKS ? 128 : 512;
}

/* Halves a block's longest dimension again and again. The depth counts for less, as a split's sums must be added. */
Blocking openblas_blocking(int rows, int columns, int depth)
{
    enum { SIDE_MULTIPLE = 16, DEPTH_PER_SIDE = 4 };
    const bool deep = depth > MAX(rows, columns);
    Blocking cut = {rows, columns, .splits = 1};
    for (int tasks = 1;; tasks *= 2) {
        int *side = cut.rows >= cut.columns ? &cut.rows : &cut.columns;
        if (deep && tasks < MANY_TASKS && depth / cut.splits > DEPTH_PER_SIDE * MAX(*side, longest_side(tasks)))
            cut.splits *= 2;
        else if (*side > longest_side(tasks))
            *side = ROUND_UP(DIVIDE_UP(*side, 2), SIDE_MULTIPLE);
        else
            break;
    }
    cut.across = DIVIDE_UP(columns, cut.columns);
    cut.blocks = DIVIDE_UP(rows, cut.rows) * cut.across;
    return cut;
}

typedef struct Gemm {
    Sgemm whole;
    Blocking cut;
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
    const Blocking cut = job->cut;
    const int split = task / cut.blocks, block = task % cut.blocks;
    const int row = block / cut.across * cut.rows, rows = MIN(cut.rows, part.sums.rows - row);
    const int column = block % cut.across * cut.columns, columns = MIN(cut.columns, part.sums.columns - column);
    const int64_t whole_depth = sgemm_depth(&part);
    const int first = (int)(whole_depth * split / cut.splits);
    const int depth = (int)(whole_depth * (split + 1) / cut.splits) - first;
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
        for (int split = 1; split < job->cut.splits; split++)
            openblas_add(matrix_at(job->whole.sums, row, 0), matrix_at(sums_of_split(job, split), row, 0),
                         job->whole.sums.columns);
}

void openblas_gemm(Device *device, const Sgemm *product)
{
    const int rows = product->sums.rows, columns = product->sums.columns;
    Gemm job = {*product, openblas_blocking(rows, columns, sgemm_depth(product))};
    job.later_sums = cpu_shared_scratch(device, sizeof(float) * (job.cut.splits - 1) * rows * columns);
    cpu_parallel(device, job.cut.splits * job.cut.blocks, 1, 0, multiply_block, &job);
    if (job.cut.splits > 1)
        cpu_parallel_rows(device, rows, columns * job.cut.splits, add_later_splits, &job);
}
