#include "models/train/muon.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>

#define MOMENTUM 0.95F
#define MIN_NORM 1e-12F /* a smaller momentum is not scaled up to a norm of 1 */
/* About the root mean square of Adam's direction. Muon's is scaled to it, so that one rate serves both. */
#define DIRECTION_RMS 0.2F

/* Each iteration maps a singular value s to LINEAR * s + CUBIC * s^3 + QUINTIC * s^5. */
#define LINEAR 3.4445F
#define CUBIC (-4.7750F)
#define QUINTIC 2.0315F
enum { ITERATIONS = 5 };

/* A matrix of up to this many elements gets one thread. The threads share each product of a larger one. */
enum { SMALL_MATRIX = 1 << 18 };

typedef struct HiddenMatrix {
    size_t offset; /* in the blocks */
    int rows, columns;
} HiddenMatrix;

/* Device memory for updating one matrix at a time. */
typedef struct Workspace {
    Device *device;
    float *spare, *operand;   /* as large as the matrix */
    float *gram, *polynomial; /* square, by its shorter side */
    void *weights;
    Totals *totals;
} Workspace;

struct Muon {
    Device *device;
    DataType type;
    HiddenMatrix *matrices; /* by offset */
    int count;
    Arena memory;
    Workspace *workspaces; /* one for each subdevice, and last the device's own */
};

static size_t size_of(const HiddenMatrix *matrix)
{
    return (size_t)matrix->rows * matrix->columns;
}

/* A named tensor, so the query, key and value projections are three. Position tables are not multiplied. */
static bool is_hidden(const TensorInfo *tensor)
{
    return tensor_is_parameter(tensor) && tensor->parameter->trainable && tensor->parameter->weights.data &&
           (tensor->component == COMPONENT_ENCODER || tensor->component == COMPONENT_DECODER);
}

static bool runs_on_subdevice(const Muon *muon, const HiddenMatrix *matrix)
{
    return muon->device->subdevice_count && size_of(matrix) <= SMALL_MATRIX;
}

static int compare_offsets(const void *a, const void *b)
{
    const size_t left = ((const HiddenMatrix *)a)->offset, right = ((const HiddenMatrix *)b)->offset;
    return (left > right) - (left < right);
}

static bool create_workspace(Muon *muon, Workspace *space, Device *device)
{
    size_t size = 1, square = 1, weights = 1;
    for (const HiddenMatrix *matrix = muon->matrices; matrix < muon->matrices + muon->count; matrix++) {
        if (runs_on_subdevice(muon, matrix) != (device != muon->device))
            continue;
        const int side = MIN(matrix->rows, matrix->columns);
        size = MAX(size, size_of(matrix));
        square = MAX(square, (size_t)side * side);
        weights = MAX(weights, device->kernels->weights_size(&(Weights){NULL, side, matrix->columns, muon->type}));
    }
    space->device = device;
    space->spare = arena_take(&muon->memory, size * sizeof(float));
    space->operand = arena_take(&muon->memory, size * sizeof(float));
    space->gram = arena_take(&muon->memory, square * sizeof(float));
    space->polynomial = arena_take(&muon->memory, square * sizeof(float));
    space->weights = arena_take(&muon->memory, weights);
    space->totals = arena_take(&muon->memory, sizeof(Totals));
    return space->spare && space->operand && space->gram && space->polynomial && space->weights && space->totals;
}

Muon *muon_create(const Parameters *set, DataType precision, Error *err)
{
    Device *device = set->device;
    Muon *muon = mem_alloc(1, sizeof *muon);
    *muon = (Muon){device, precision == TYPE_BF16 ? TYPE_BF16 : TYPE_F32, .memory = {device}};
    muon->matrices = mem_alloc(set->tensor_count, sizeof *muon->matrices);
    for (const TensorInfo *tensor = set->tensors; tensor < set->tensors + set->tensor_count; tensor++) {
        if (!is_hidden(tensor))
            continue;
        const float *gradient = tensor->parameter->gradient + (size_t)tensor->first_row * tensor->shape[1];
        muon->matrices[muon->count++] = (HiddenMatrix){gradient - set->gradient, tensor->shape[0], tensor->shape[1]};
    }
    qsort(muon->matrices, muon->count, sizeof *muon->matrices, compare_offsets);

    muon->workspaces = mem_alloc(device->subdevice_count + 1, sizeof *muon->workspaces);
    for (int i = 0; i <= device->subdevice_count; i++) {
        if (!create_workspace(muon, &muon->workspaces[i],
                              i < device->subdevice_count ? device->subdevices[i] : device)) {
            error_set(err, ERROR_FAILED, "out of memory for Muon's workspace");
            muon_free(muon);
            return NULL;
        }
    }
    return muon;
}

void muon_free(Muon *muon)
{
    if (!muon)
        return;
    arena_free(&muon->memory);
    free(muon->workspaces);
    free(muon->matrices);
    free(muon);
}

static Matrix shaped_like(Matrix matrix, float *data)
{
    return matrix_dense(data, matrix.rows, matrix.columns, TYPE_F32);
}

static void set_scaled(Device *device, Matrix to, Matrix from, float scale)
{
    device->kernels->move(device, &(MoveArgs){from, to, from.rows, .scale = scale});
}

static void add_scaled(Device *device, Matrix to, Matrix from, float scale)
{
    device->kernels->move(device, &(MoveArgs){from, to, from.rows, .accumulate = true, .scale = scale});
}

/* result += left * right', or result = left * right'. */
static void multiply_transposed_right(const Workspace *space, DataType type, Matrix result, Matrix left, Matrix right,
                                      bool accumulate)
{
    const Kernels *kernels = space->device->kernels;
    const Weights weights = {space->weights, right.rows, right.columns, type};
    kernels->prepare_weights(space->device, &weights, right.data);
    kernels->linear(space->device, &(LinearArgs){left, result, weights, .residual = accumulate ? result : (Matrix){0}});
}

/* result += left' * right */
static void add_transposed_left(const Workspace *space, DataType type, Matrix result, Matrix left, Matrix right)
{
    const Matrix operand = type == left.type ? left : matrix_dense(space->operand, left.rows, left.columns, type);
    if (type != left.type)
        set_scaled(space->device, operand, left, 1);
    space->device->kernels->weight_grad(space->device, &(WeightGradArgs){right, operand, result.data});
}

/* next = LINEAR * x + (CUBIC * A + QUINTIC * A * A) * x, with A = x * x'. For a tall x, A is the smaller x' * x, and
 * multiplies from the right. A is symmetric, so each product takes whichever transposition a kernel offers. */
static void iterate(const Workspace *space, DataType type, Matrix next, Matrix x)
{
    Device *device = space->device;
    const bool tall = x.rows >= x.columns;
    const int side = MIN(x.rows, x.columns);
    const Matrix gram = matrix_dense(space->gram, side, side, TYPE_F32);
    const Matrix polynomial = shaped_like(gram, space->polynomial),
                 scaled = matrix_dense(space->operand, side, side, type);
    if (tall) {
        device->kernels->zero(device, gram.data, matrix_bytes(gram));
        add_transposed_left(space, type, gram, x, x);
    } else {
        multiply_transposed_right(space, type, gram, x, x, false);
    }
    set_scaled(device, polynomial, gram, CUBIC);
    set_scaled(device, scaled, gram, QUINTIC);
    multiply_transposed_right(space, type, polynomial, scaled, gram, true);

    set_scaled(device, next, x, LINEAR);
    if (tall)
        multiply_transposed_right(space, type, next, x, polynomial, true);
    else
        add_transposed_left(space, type, next, polynomial, x);
}

/* Adds the gradient to the momentum, and zeroes it. Nesterov's direction, MOMENTUM * new + (1 - MOMENTUM) * gradient,
 * equals (1 + MOMENTUM) * new - MOMENTUM * old. So Adam's kernel at a rate of 0 does it, with its clipping and its
 * skipping of a bad step, and the moments stay valid for Adam. */
static void advance_momentum(Device *device, UpdateArgs adam, Matrix direction)
{
    const Matrix momentum = shaped_like(direction, adam.first_moment);
    adam.rate = 0;
    adam.beta1 = MOMENTUM;
    set_scaled(device, direction, momentum, -MOMENTUM);
    device->kernels->update(device, &adam);
    add_scaled(device, direction, momentum, 1 + MOMENTUM);
}

/* zeros = from / max(|from|, MIN_NORM), as a step of SGD that is clipped to a norm of 1. It destroys `from`. */
static void normalize(const Workspace *space, Matrix zeros, Matrix from)
{
    Device *device = space->device;
    const size_t count = (size_t)from.rows * from.columns;
    device->kernels->zero(device, space->totals, sizeof *space->totals);
    device->kernels->sum_squares(device, from.data, count, space->totals);
    device->kernels->update(device, &(UpdateArgs){count, zeros.data, from.data, .totals = space->totals,
                                                  .gradient_scale = 1 / MIN_NORM, .max_norm = 1, .rate = -1});
}

static UpdateArgs range_of(UpdateArgs adam, size_t offset, size_t count)
{
    adam.count = count;
    adam.values += offset;
    adam.gradient += offset;
    adam.first_moment += offset;
    adam.second_moment += offset;
    return adam;
}

typedef struct Step {
    const Muon *muon;
    const UpdateArgs *adam;
    float weight_decay;
} Step;

static void update_matrix(const Step *step, const HiddenMatrix *matrix, const Workspace *space)
{
    Device *device = space->device;
    const UpdateArgs adam = range_of(*step->adam, matrix->offset, size_of(matrix));
    const Matrix gradient = matrix_dense(adam.gradient, matrix->rows, matrix->columns, TYPE_F32);
    const Matrix spare = shaped_like(gradient, space->spare);
    advance_momentum(device, adam, spare);
    normalize(space, gradient, spare);
    _Static_assert(ITERATIONS % 2, "the result must end in the spare matrix");
    for (int i = 0; i < ITERATIONS; i++)
        iterate(space, step->muon->type, i % 2 ? gradient : spare, i % 2 ? spare : gradient);

    set_scaled(device, gradient, spare, DIRECTION_RMS * sqrtf((float)MAX(matrix->rows, matrix->columns)));
    if (step->weight_decay > 0)
        add_scaled(device, gradient, shaped_like(gradient, adam.values), step->weight_decay);
    device->kernels->update(device, &(UpdateArgs){adam.count, adam.values, adam.gradient, .totals = adam.totals,
                                                  .gradient_scale = 1, .rate = adam.rate});
}

static void update_if_small(void *context, int index, int thread)
{
    const Step *step = context;
    const Muon *muon = step->muon;
    if (runs_on_subdevice(muon, &muon->matrices[index]))
        update_matrix(step, &muon->matrices[index], &muon->workspaces[thread]);
}

static void update_by_adam(Device *device, const UpdateArgs *adam, size_t first, size_t end)
{
    const UpdateArgs range = range_of(*adam, first, end - first);
    if (range.count)
        device->kernels->update(device, &range);
}

void muon_update(Muon *muon, const UpdateArgs *adam, float weight_decay)
{
    Device *device = muon->device;
    Step step = {muon, adam, weight_decay};
    device_parallel_for(device, muon->count, update_if_small, &step);
    size_t done = 0;
    for (const HiddenMatrix *matrix = muon->matrices; matrix < muon->matrices + muon->count; matrix++) {
        update_by_adam(device, adam, done, matrix->offset);
        if (!runs_on_subdevice(muon, matrix))
            update_matrix(&step, matrix, &muon->workspaces[device->subdevice_count]);
        done = matrix->offset + size_of(matrix);
    }
    update_by_adam(device, adam, done, adam->count);
}
