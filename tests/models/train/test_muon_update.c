/* Muon's steps against the published algorithm in double precision, on the CPU or on the GPU of FERRY_TEST_GPU. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/compute/gpus.h"
#include "models/train/muon.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST = 1500, STEPS = 4, BAD_STEP = 3 };

static const double rate = 0.05, weight_decay = 0.1, beta1 = 0.9, beta2 = 0.98, scale = 0.25, max_norm = 9;

static const struct {
    Component component;
    int rows, columns, parts, use;
    bool is_hidden;
} shapes[] = {
    {COMPONENT_SOURCE_EMBEDDINGS, 9, 8, 1, USE_VALUES | USE_WEIGHTS, false},
    {COMPONENT_ENCODER, 39, 13, 3, USE_WEIGHTS, true},
    {COMPONENT_ENCODER, 7, 4, 1, USE_VALUES, false},
    {COMPONENT_DECODER, 70, 19, 1, USE_WEIGHTS, true},
    {COMPONENT_DECODER, 70, 1, 1, USE_VALUES, false},
    {COMPONENT_DECODER, 19, 70, 1, USE_WEIGHTS, true},
    {COMPONENT_DECODER, 70, 19, 1, USE_WEIGHTS, true},
    {COMPONENT_DECODER, 19, 70, 1, USE_WEIGHTS, true},
    {COMPONENT_OUTPUT, 9, 8, 1, USE_WEIGHTS, false},
};

/* The state of one tensor. */
typedef struct Reference {
    int rows, columns;
    size_t offset;
    bool is_hidden;
    double change[LARGEST], first[LARGEST], second[LARGEST];
} Reference;

/* Always from the left, whichever side is shorter. */
static void orthogonalize(double *x, int rows, int columns)
{
    double squares = 0;
    for (int i = 0; i < rows * columns; i++)
        squares += x[i] * x[i];
    for (int i = 0; i < rows * columns; i++)
        x[i] /= sqrt(squares);
    for (int iteration = 0; iteration < 5; iteration++) {
        double gram[70 * 70] = {0}, once[LARGEST] = {0}, twice[LARGEST] = {0};
        for (int i = 0; i < rows * rows; i++)
            for (int k = 0; k < columns; k++)
                gram[i] += x[i / rows * columns + k] * x[i % rows * columns + k];
        for (int i = 0; i < rows * columns; i++)
            for (int k = 0; k < rows; k++)
                once[i] += gram[i / columns * rows + k] * x[k * columns + i % columns];
        for (int i = 0; i < rows * columns; i++)
            for (int k = 0; k < rows; k++)
                twice[i] += gram[i / columns * rows + k] * once[k * columns + i % columns];
        for (int i = 0; i < rows * columns; i++)
            x[i] = 3.4445 * x[i] - 4.7750 * once[i] + 2.0315 * twice[i];
    }
}

static void reference_step(Reference *tensor, const float *start, const float *gradient, double clipped, int step)
{
    const int count = tensor->rows * tensor->columns;
    double direction[LARGEST] = {0};
    for (int i = 0; i < count; i++) {
        const double g = gradient[tensor->offset + i] * clipped;
        tensor->first[i] = tensor->is_hidden ? 0.95 * tensor->first[i] + g : beta1 * tensor->first[i] + (1 - beta1) * g;
        tensor->second[i] = beta2 * tensor->second[i] + (1 - beta2) * g * g;
        direction[i] = tensor->is_hidden ? g + 0.95 * tensor->first[i]
                                         : tensor->first[i] / (1 - pow(beta1, step)) /
                                               (sqrt(tensor->second[i] / (1 - pow(beta2, step))) + 1e-9);
    }
    if (tensor->is_hidden)
        orthogonalize(direction, tensor->rows, tensor->columns);
    for (int i = 0; i < count; i++)
        tensor->change[i] -=
            rate * (tensor->is_hidden ? 0.2 * sqrt(MAX(tensor->rows, tensor->columns)) * direction[i] +
                                            weight_decay * (start[tensor->offset + i] + tensor->change[i])
                                      : direction[i]);
}

static Reference *declare(Parameters *set, Device *device)
{
    Error err;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        set->declaring = shapes[i].component;
        Parameter *parameter = parameters_add(set, shapes[i].rows, shapes[i].columns, shapes[i].use);
        for (int part = 0; part < shapes[i].parts; part++)
            parameters_name(set, parameter, part, shapes[i].parts, 2, (Initial){0}, "%zu.%d", i, part);
    }
    expect_ok(parameters_allocate(set, device, &err), &err);
    Reference *tensors = mem_alloc(set->tensor_count, sizeof *tensors);
    for (int i = 0; i < set->tensor_count; i++) {
        const TensorInfo *info = &set->tensors[i];
        tensors[i] = (Reference){info->shape[0], info->shape[1],
                                 info->parameter->values - set->values + (size_t)info->first_row * info->shape[1],
                                 shapes[info->parameter->index].is_hidden};
    }
    return tensors;
}

/* Fills the block with numbers up to `bound`, and returns their norm. */
static double draw(Random *random, float *block, size_t count, float bound)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        block[i] = (2 * random_unit(random) - 1) * bound;
        squares += (double)block[i] * block[i];
    }
    return sqrt(squares);
}

static void expect_changes(const Reference *tensor, const float *start, const float *end, double tolerance)
{
    double errors = 0, squares = 0;
    for (int i = 0; i < tensor->rows * tensor->columns; i++) {
        errors += pow(end[tensor->offset + i] - start[tensor->offset + i] - tensor->change[i], 2);
        squares += pow(tensor->change[i], 2);
    }
    expect(sqrt(errors / squares) < tolerance, "the change of a %d by %d tensor is off by %g of its norm", tensor->rows,
           tensor->columns, sqrt(errors / squares));
}

/* The gradient grows, so that only the later steps are clipped. One step's is not finite, and must change nothing. */
static void check_steps(Device *device, DataType precision, double tolerance)
{
    Error err;
    const Kernels *kernels = device->kernels;
    Parameters set = {0};
    AUTO_FREE Reference *tensors = declare(&set, device);
    Muon *muon = muon_create(&set, precision);
    const size_t count = set.block_size, bytes = count * sizeof(float);
    AUTO_FREE float *start = mem_alloc(count, sizeof(float)), *host = mem_alloc(count, sizeof(float));
    Random random = {1};
    draw(&random, start, count, 1);
    kernels->upload(device, set.values, start, bytes);
    Totals *totals = kernels->allocate(device, sizeof *totals);
    UpdateArgs adam = {count,
                       set.values,
                       set.gradient,
                       parameters_new_block(&set, "", &err),
                       parameters_new_block(&set, "", &err),
                       totals,
                       (float)scale,
                       (float)max_norm,
                       (float)rate,
                       beta1,
                       beta2,
                       1e-9};
    for (int step = 1; step <= STEPS; step++) {
        const double norm = draw(&random, host, count, 0.7F * (float)step) * scale;
        if (step == BAD_STEP)
            host[tensors[1].offset] = INFINITY;
        for (int i = 0; i < set.tensor_count && step != BAD_STEP; i++)
            reference_step(&tensors[i], start, host, scale * fmin(1, max_norm / norm), step);
        kernels->upload(device, set.gradient, host, bytes);
        kernels->zero(device, totals, sizeof *totals);
        kernels->sum_squares(device, set.gradient, count, totals);
        adam.moment_steps = step;
        muon_update(muon, &adam, (float)weight_decay);
        kernels->download(device, host, set.gradient, bytes);
        expect_ok(kernels->wait(device, &err), &err);
        for (size_t i = 0; i < count; i++)
            expect(host[i] == 0, "step %d left a gradient at %zu", step, i);
    }
    kernels->download(device, host, set.values, bytes);
    expect_ok(kernels->wait(device, &err), &err);
    for (int i = 0; i < set.tensor_count; i++)
        expect_changes(&tensors[i], start, host, tolerance);
    kernels->release(device, totals);
    kernels->release(device, adam.first_moment);
    kernels->release(device, adam.second_moment);
    muon_free(muon);
    parameters_free(&set);
}

static void steps_match_the_reference(void **state)
{
    (void)state;
    Error err;
    Device *device = getenv("FERRY_TEST_GPU") ? device_open_gpu(0, &err) : device_open_cpu(2, &err);
    expect_ok(device, &err);
    check_steps(device, TYPE_F32, 1e-4);
    if (device_has_type(device, TYPE_BF16))
        check_steps(device, TYPE_BF16, 0.05);
    device_close(device);
}

/* The values, gradient and two moments after a step on matrices that are large enough to be cut into bands. */
static float *step_on_threads(int threads, bool fastest_type, size_t count)
{
    static const MuonMatrix matrices[] = {{0, 519, 135}, {71000, 67, 261}, {89000, 70, 70}, {94000, 5, 13}};
    Error err;
    Device *device = device_open_cpu(threads, &err);
    expect_ok(device, &err);
    float *blocks = mem_alloc(4 * count, sizeof(float));
    draw(&(Random){1}, blocks, 4 * count, 1);
    Totals totals = {0};
    const UpdateArgs update = {count,   blocks, blocks + count,      blocks + 2 * count, blocks + 3 * count,
                               &totals, 1,      .rate = (float)rate, .beta2 = beta2};
    const DataType type = fastest_type ? device->training_type : TYPE_F32;
    device->kernels->muon(device, &(MuonArgs){update, matrices, COUNT_OF(matrices), type, (float)weight_decay});
    expect_ok(device->kernels->wait(device, &err), &err);
    device_close(device);
    return blocks;
}

/* One thread takes each matrix whole. Three take them in two groups, and seven in one. */
static void bands_give_the_same_bits(void **state)
{
    (void)state;
    const size_t count = 95000;
    for (int fastest_type = 0; fastest_type < 2; fastest_type++) {
        AUTO_FREE float *whole = step_on_threads(1, fastest_type, count);
        expect(whole[count] == 0, "the step did not run");
        for (int threads = 3; threads <= 7; threads += 4) {
            AUTO_FREE float *banded = step_on_threads(threads, fastest_type, count);
            assert_memory_equal(banded, whole, 4 * count * sizeof(float));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(steps_match_the_reference),
                                       cmocka_unit_test(bands_give_the_same_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
