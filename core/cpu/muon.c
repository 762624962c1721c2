/* Muon's step. Each matrix is one task, so its fifteen small products stay in one core's cache. */
#include "core/cpu/clipping.h"
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"

#include <string.h>

typedef struct Job {
    MuonArgs args;
    float scale;
    size_t floats; /* in each of a workspace's matrices */
} Job;

/* One thread's scratch memory. */
typedef struct Workspace {
    BlockScratch *block;
    float *spare, *gram, *polynomial;
    Word *panels;
    DataType type;
} Workspace;

enum { WORKSPACE_MATRICES = 4 };

/* result = left * right, or left * right'. */
static void multiply(const Workspace *space, Matrix result, Matrix left, Matrix right, bool transposed)
{
    const Panels panels = {space->panels, result.columns, depth_words(left.columns, space->type), space->type};
    if (!transposed)
        ISA_NAME(pack_rows)(panels, right, 0);
    for (int column = 0; column < result.columns && transposed; column += PANEL) {
        const Matrix rows = matrix_rows(right, column, MIN(PANEL, result.columns - column));
        ISA_NAME(pack_panel_transposed)(panel_at(panels, column), rows, space->type);
    }
    for (int row = 0, step = block_rows(result.rows); row < result.rows; row += step) {
        const int rows = MIN(step, result.rows - row);
        ISA_NAME(multiply_block)
        (matrix_rows(result, row, rows), matrix_rows(left, row, rows), panels, 0, NULL, (Prefetch){0}, space->block);
    }
}

/* One Newton-Schulz iteration, as next = (LINEAR * I + CUBIC * A + QUINTIC * A * A) * x. */
static void iterate(const Workspace *space, Matrix next, Matrix x)
{
    const int side = x.rows;
    const Matrix gram = matrix_dense(space->gram, side, side, TYPE_F32);
    const Matrix polynomial = matrix_dense(space->polynomial, side, side, TYPE_F32);
    multiply(space, gram, x, x, true);
    multiply(space, polynomial, gram, gram, false);
    for (int at = 0, left = side * side; left > 0; at += LANES, left -= LANES) {
        const Vec square = vec_load(space->polynomial + at, left);
        vec_store(space->polynomial + at, vec_load(space->gram + at, left) * MUON_CUBIC + square * MUON_QUINTIC, left);
    }
    for (int i = 0; i < side; i++)
        space->polynomial[(size_t)i * side + i] += MUON_LINEAR;
    multiply(space, next, polynomial, x, false);
}

/* The two take each other's place: `matrix` becomes its transpose in the spare memory, and its own memory is spare. */
static void transpose(Matrix *matrix, float **spare)
{
    const Matrix from = *matrix, to = matrix_dense(*spare, from.columns, from.rows, TYPE_F32);
    for (int row = 0; row < from.rows; row += LANES) {
        for (int column = 0; column < from.columns; column += LANES) {
            Vec square[LANES];
            for (int i = 0; i < LANES; i++)
                square[i] = row + i < from.rows ? row_load(row_of(from, row + i), column) : (Vec){0};
            vec_transpose(square);
            for (int i = 0; i < LANES && column + i < to.rows; i++)
                row_store(row_of(to, column + i), row, square[i]);
        }
    }
    *matrix = to;
    *spare = from.data;
}

/* Returns the result, which is in the memory of x or in the workspace. A tall matrix is transposed first, since A is
 * then smaller. */
static const float *orthogonalize(const Workspace *space, Matrix x)
{
    const bool tall = x.rows > x.columns;
    float *spare = space->spare;
    if (tall)
        transpose(&x, &spare);
    for (int i = 0; i < MUON_ITERATIONS; i++) {
        const Matrix next = matrix_dense(spare, x.rows, x.columns, TYPE_F32);
        iterate(space, next, x);
        spare = x.data;
        x = next;
    }
    if (tall)
        transpose(&x, &spare);
    return x.data;
}

/* Updates the moments, and replaces the gradient by Nesterov's direction at a norm of 1. */
static void find_direction(const Job *job, size_t offset, int size)
{
    const UpdateArgs args = job->args.update;
    const float second_share = (float)(1 - args.beta2);
    Vec squares = {0};
    size_t at = offset;
    for (int left = size; left > 0; at += LANES, left -= LANES) {
        const Vec gradient = vec_load(args.gradient + at, left) * job->scale;
        Vec first = vec_load(args.first_moment + at, left), second = vec_load(args.second_moment + at, left);
        first += (gradient - first) * (1 - MUON_MOMENTUM);
        second += (gradient * gradient - second) * second_share;
        const Vec direction = first + (gradient - first) * (1 - MUON_MOMENTUM);
        vec_store(args.first_moment + at, first, left);
        vec_store(args.second_moment + at, second, left);
        vec_store(args.gradient + at, direction, left);
        squares += direction * direction;
    }
    const float factor = 1 / fmaxf(sqrtf(vec_sum(squares)), MUON_MIN_NORM);
    at = offset;
    for (int left = size; left > 0; at += LANES, left -= LANES)
        vec_store(args.gradient + at, vec_load(args.gradient + at, left) * factor, left);
}

static void update_matrix(const void *context, int index, int end, void *scratch)
{
    (void)end;
    const Job *job = context;
    const MuonMatrix matrix = job->args.matrices[index];
    const int size = matrix.rows * matrix.columns;
    float *values = job->args.update.values + matrix.offset, *gradient = job->args.update.gradient + matrix.offset;
    if (!isnan(job->scale)) {
        float *floats = (float *)((BlockScratch *)scratch + 1);
        const Workspace space = {
            scratch, floats, floats + job->floats, floats + 2 * job->floats, floats + 3 * job->floats, job->args.type};
        find_direction(job, matrix.offset, size);
        const float *direction = orthogonalize(&space, matrix_dense(gradient, matrix.rows, matrix.columns, TYPE_F32));
        const float scale = MUON_RMS * sqrtf((float)MAX(matrix.rows, matrix.columns));
        for (int at = 0, left = size; left > 0; at += LANES, left -= LANES) {
            const Vec step =
                vec_load(direction + at, left) * scale + vec_load(values + at, left) * job->args.weight_decay;
            vec_add_to(values + at, step * -job->args.update.rate, left);
        }
    }
    memset(gradient, 0, size * sizeof *gradient);
}

static void muon(Device *device, const MuonArgs *args)
{
    Job job = {*args, clipped_scale(args->update.totals, args->update.gradient_scale, args->update.max_norm)};
    for (const MuonMatrix *matrix = args->matrices; matrix < args->matrices + args->count; matrix++)
        job.floats = MAX(job.floats, (size_t)ROUND_UP(matrix->rows, PANEL) * ROUND_UP(matrix->columns, PANEL));
    const size_t scratch_bytes = sizeof(BlockScratch) + WORKSPACE_MATRICES * job.floats * sizeof(float);
    cpu_parallel(device, args->count, 1, scratch_bytes, update_matrix, &job);
}

void ISA_NAME(fill_muon)(Kernels *kernels)
{
    kernels->muon = muon;
}
