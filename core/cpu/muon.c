/* Muon's step. A matrix goes through stages, in each of which its rows are independent. Where the matrices are small,
 * or each thread has several, a task takes one through all stages, which keeps its fifteen products in one core's
 * cache. Otherwise each stage is a parallel loop over bands of rows. The results are the same. */
#include "core/cpu/clipping.h"
#include "core/cpu/fill.h"
#include "core/cpu/gemm.h"

typedef struct Job {
    MuonArgs args;
    float scale;
    size_t floats; /* in each of a workspace's matrices */
} Job;

/* For one matrix. With A = x * x', an iteration makes x = (LINEAR * I + CUBIC * A + QUINTIC * A * A) * x. */
typedef struct Workspace {
    const Job *job;
    size_t offset;
    Matrix gradient;
    Matrix x; /* the gradient, or if that is tall its transpose, since A is then smaller */
    Matrix gram, polynomial;
    Panels x_panels, transposed_panels, gram_panels;
} Workspace;

enum { WORKSPACE_MATRICES = 5 };

static Workspace workspace_of(const Job *job, int index, float *memory)
{
    const MuonMatrix matrix = job->args.matrices[index];
    const int side = MIN(matrix.rows, matrix.columns), length = MAX(matrix.rows, matrix.columns);
    const DataType type = job->args.type;
    float *gradient = job->args.update.gradient + matrix.offset;
    return (Workspace){
        job,
        matrix.offset,
        matrix_dense(gradient, matrix.rows, matrix.columns, TYPE_F32),
        .x = matrix_dense(matrix.rows > side ? memory + 4 * job->floats : gradient, side, length, TYPE_F32),
        .gram = matrix_dense(memory + job->floats, side, side, TYPE_F32),
        .polynomial = matrix_dense(memory, side, side, TYPE_F32), /* once transposed_panels has been used */
        .transposed_panels = {memory, side, depth_words(length, type), type},
        .x_panels = {memory + 2 * job->floats, length, depth_words(side, type), type},
        .gram_panels = {memory + 3 * job->floats, side, depth_words(side, type), type},
    };
}

/* Handles `count` rows of x and of A from `first`, which is even. */
typedef void Stage(const Workspace *space, int first, int count, BlockScratch *scratch);

static void multiply(Matrix result, Matrix left, Panels right, BlockScratch *scratch)
{
    for (int row = 0, step = block_rows(result.rows); row < result.rows; row += step) {
        const int rows = MIN(step, result.rows - row);
        ISA_NAME(multiply_block)
        (matrix_rows(result, row, rows), matrix_rows(left, row, rows), right, 0, NULL, (Prefetch){0}, scratch);
    }
}

static void pack_x(const Workspace *space, int first, int count, BlockScratch *scratch)
{
    (void)scratch;
    const Panels transposed = space->transposed_panels;
    ISA_NAME(pack_rows)(space->x_panels, matrix_rows(space->x, first, count), first);
    for (int row = ROUND_UP(first, PANEL); row < first + count; row += PANEL) {
        const Matrix rows = matrix_rows(space->x, row, MIN(PANEL, space->x.rows - row));
        ISA_NAME(pack_panel_transposed)(panel_at(transposed, row), rows, transposed.type);
    }
}

static void find_gram(const Workspace *space, int first, int count, BlockScratch *scratch)
{
    const Matrix gram = matrix_rows(space->gram, first, count);
    multiply(gram, matrix_rows(space->x, first, count), space->transposed_panels, scratch);
    ISA_NAME(pack_rows)(space->gram_panels, gram, first);
}

static void apply_polynomial(const Workspace *space, int first, int count, BlockScratch *scratch)
{
    const Matrix gram = matrix_rows(space->gram, first, count), result = matrix_rows(space->polynomial, first, count);
    multiply(result, gram, space->gram_panels, scratch);
    float *polynomial = result.data;
    for (int at = 0, left = count * gram.columns; left > 0; at += LANES, left -= LANES) {
        const Vec square = vec_load(polynomial + at, left);
        vec_store(polynomial + at, vec_load((float *)gram.data + at, left) * MUON_CUBIC + square * MUON_QUINTIC, left);
    }
    for (int row = 0; row < count; row++)
        polynomial[(size_t)row * gram.columns + first + row] += MUON_LINEAR;
    multiply(matrix_rows(space->x, first, count), result, space->x_panels, scratch);
}

static void transpose(Matrix to, Matrix from)
{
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

/* The direction's norm is one sum in a fixed order, so the first band does the whole matrix. */
static void begin_matrix(const Workspace *space, int first, int count, BlockScratch *scratch)
{
    (void)count, (void)scratch;
    if (first > 0)
        return;
    find_direction(space->job, space->offset, space->x.rows * space->x.columns);
    if (space->x.data != space->gradient.data)
        transpose(space->x, space->gradient);
}

/* A band takes the same share of the matrix's own rows as it has of x's. */
static void update_values(const Workspace *space, int first, int count, BlockScratch *scratch)
{
    (void)scratch;
    const MuonArgs args = space->job->args;
    const int64_t rows = space->gradient.rows;
    const int row = (int)(rows * first / space->x.rows), end = (int)(rows * (first + count) / space->x.rows);
    const Matrix band = matrix_rows(space->gradient, row, end - row);
    if (space->x.data != space->gradient.data)
        transpose(band, matrix_columns(space->x, row, band.rows));
    float *direction = band.data, *values = args.update.values + space->offset + (size_t)row * band.columns;
    const float scale = MUON_RMS * sqrtf((float)space->x.columns);
    for (int at = 0, left = band.rows * band.columns; left > 0; at += LANES, left -= LANES) {
        const Vec step = vec_load(direction + at, left) * scale + vec_load(values + at, left) * args.weight_decay;
        vec_add_to(values + at, step * -args.update.rate, left);
        vec_store(direction + at, (Vec){0}, left);
    }
}

enum { STAGES = 1 + 3 * MUON_ITERATIONS + 1 };

static Stage *stage_at(int number)
{
    static Stage *const iteration[] = {pack_x, find_gram, apply_polynomial};
    return number == 0 ? begin_matrix : number == STAGES - 1 ? update_values : iteration[(number - 1) % 3];
}

static void update_matrix(const void *job, int index, int end, void *scratch)
{
    (void)end;
    const Workspace space = workspace_of(job, index, (float *)((BlockScratch *)scratch + 1));
    for (int stage = 0; stage < STAGES; stage++)
        stage_at(stage)(&space, 0, space.x.rows, scratch);
}

/* Some neighbouring matrices, which are in the same stage. */
typedef struct Group {
    const Job *job;
    int first, bands; /* of each matrix */
    float *workspaces;
    Stage *stage;
} Group;

static void update_band(const void *context, int task, int end, void *scratch)
{
    (void)end;
    const Group *group = context;
    const int member = task / group->bands;
    const Workspace space = workspace_of(group->job, group->first + member,
                                         group->workspaces + member * WORKSPACE_MATRICES * group->job->floats);
    const int rows = ROUND_UP(DIVIDE_UP(space.x.rows, group->bands), TILE_ROWS), first = task % group->bands * rows;
    if (first < space.x.rows)
        group->stage(&space, first, MIN(rows, space.x.rows - first), scratch);
}

/* A group has up to a matrix for each thread, and so takes no more memory than whole matrices do. */
static void update_in_bands(Device *device, const Job *job)
{
    enum { BANDS_PER_THREAD = 8 };
    const int threads = cpu_threads(device), count = job->args.count;
    const size_t floats = MIN(threads, count) * WORKSPACE_MATRICES * job->floats;
    Group group = {job, .workspaces = cpu_shared_scratch(device, floats * sizeof(float))};
    for (; group.first < count; group.first += threads) {
        const int members = MIN(threads, count - group.first);
        group.bands = BANDS_PER_THREAD * threads / members;
        for (int stage = 0; stage < STAGES; stage++) {
            group.stage = stage_at(stage);
            cpu_parallel(device, members * group.bands, 1, sizeof(BlockScratch), update_band, &group);
        }
    }
}

static void muon(Device *device, const MuonArgs *args)
{
    enum { ENOUGH_PER_THREAD = 4, SMALL_MATRIX = 1 << 16 };
    Job job = {*args, clipped_scale(args->update.totals, args->update.gradient_scale, args->update.max_norm)};
    for (const MuonMatrix *matrix = args->matrices; matrix < args->matrices + args->count; matrix++) {
        job.floats = MAX(job.floats, (size_t)ROUND_UP(matrix->rows, PANEL) * ROUND_UP(matrix->columns, PANEL));
        if (isnan(job.scale))
            device->kernels->zero(device, args->update.gradient + matrix->offset,
                                  sizeof(float) * matrix->rows * matrix->columns);
    }
    if (isnan(job.scale))
        return;
    const size_t scratch_bytes = sizeof(BlockScratch) + WORKSPACE_MATRICES * job.floats * sizeof(float);
    if (args->count >= ENOUGH_PER_THREAD * cpu_threads(device) || job.floats <= SMALL_MATRIX)
        cpu_parallel(device, args->count, 1, scratch_bytes, update_matrix, &job);
    else
        update_in_bands(device, &job);
}

void ISA_NAME(fill_muon)(Kernels *kernels)
{
    kernels->muon = muon;
}
