/* int8 is exact arithmetic, so every instruction set and thread count must give the very bits that plain C does. */
#include "core/base/bytes.h"
#include "core/base/random.h"
#include "core/compute/int8.h"
#include "core/compute/kernels.h"
#include "core/cpu/isa.h"
#include "tests/support/support.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { GAP = 3, BEST = 3, TRIALS = 52, FIRST_SPARSE = 40 };

/* Matrices have GAP more columns than they use. */
typedef struct Case {
    int number, rows, outputs, inputs;
    float *input, *values, *bias, *residual;
    float *products; /* [rows, outputs], with the bias */
} Case;

/* With `extreme`, every value is at a bound, where sums in 16 bits would saturate. */
static float *draw_floats(Random *random, int rows, int columns, bool extreme)
{
    float *values = mem_alloc((size_t)rows * columns, sizeof *values);
    for (int r = 0; r < rows; r++) {
        const float size = random_below(random, 9) ? ldexpf(1, -(int)random_below(random, 6)) : 0;
        for (int i = 0; i < columns; i++) {
            const float value = 2 * random_unit(random) - 1;
            values[r * columns + i] = size * (extreme ? copysignf(1, r % 2 ? value : 1) : value);
        }
    }
    return values;
}

static float quantize(const float *values, int count, bool in_pairs, int *whole)
{
    float bound = 0x1p-100F;
    for (int i = 0; i < count; i++)
        bound = fmaxf(bound, fmaxf(fabsf(values[i]), in_pairs && i % 2 ? fabsf(values[i - 1] + values[i]) : 0));
    for (int i = 0; i < count; i++)
        whole[i] = (int)nearbyintf(values[i] * (127 / bound));
    return bound / 127;
}

static Case draw_case(int number)
{
    static const int large[][3] = {{1, 1, 1}, {199, 65, 33}, {7, 600, 130}, {13, 70, 2050}, {12, 256, 128}};
    Random random = {number + 1};
    Case c = {number, 1 + (int)random_below(&random, 14), 1 + (int)random_below(&random, 140),
              1 + (int)random_below(&random, 70)};
    if (number < 2 * (int)COUNT_OF(large))
        c = (Case){number, large[number / 2][0], large[number / 2][1], large[number / 2][2]};
    if (number >= FIRST_SPARSE)
        c = (Case){number, c.rows, 64 * (1 + number % 5), 7 * c.inputs};
    c.input = draw_floats(&random, c.rows, c.inputs + GAP, number % 2);
    /* As after a ReLU, but in some cases the last row keeps its signs. */
    for (int i = 0; number >= FIRST_SPARSE && i < c.rows * (c.inputs + GAP); i++) {
        const bool is_signed = number % 4 == 0 && i / (c.inputs + GAP) == c.rows - 1;
        c.input[i] = random_below(&random, 20) ? 0 : is_signed ? c.input[i] : fabsf(c.input[i]);
    }
    c.values = draw_floats(&random, c.outputs, c.inputs, number % 2);
    c.bias = number % 5 ? draw_floats(&random, 1, c.outputs, false) : NULL;
    c.residual = draw_floats(&random, c.rows, c.outputs + GAP, false);
    c.products = mem_alloc((size_t)c.rows * c.outputs, sizeof(float));
    int *left = mem_alloc(c.inputs, sizeof(int)), *right = mem_alloc(c.inputs, sizeof(int));
    for (int o = 0; o < c.outputs; o++) {
        const float scale = quantize(c.values + o * c.inputs, c.inputs, true, right);
        for (int r = 0; r < c.rows; r++) {
            const float input_scale = quantize(c.input + r * (c.inputs + GAP), c.inputs, false, left);
            int sum = 0;
            for (int i = 0; i < c.inputs; i++)
                sum += left[i] * right[i];
            const float product = (float)sum * scale * input_scale;
            c.products[r * c.outputs + o] = (fpclassify(product) == FP_NORMAL ? product : 0) + (c.bias ? c.bias[o] : 0);
        }
    }
    free(left);
    free(right);
    return c;
}

static Matrix input_of(const Case *c)
{
    return (Matrix){c->input, c->rows, c->inputs, c->inputs + GAP};
}

/* The output starts as the residual, and its gaps must stay so. Returns its hash, or 0 where it is not exact. */
static uint64_t check_linear(Device *device, const Case *c, Weights weights)
{
    const Activation activation = (Activation[]){ACT_NONE, ACT_RELU, ACT_NONE, ACT_TANH}[c->number / 2 % 4];
    const bool adds = c->number % 3 == 0;
    const Matrix output = {mem_alloc((size_t)c->rows * (c->outputs + GAP), sizeof(float)), c->rows, c->outputs,
                           c->outputs + GAP};
    const float *results = memcpy(output.data, c->residual, matrix_bytes(output));
    device->kernels->linear(device, &(LinearArgs){input_of(c), output, weights, .bias = c->bias,
                                                  .activation = activation, .residual = adds ? output : (Matrix){0}});
    for (int i = 0; i < c->rows * output.stride; i++) {
        const int r = i / output.stride, o = i % output.stride;
        float expected = o < c->outputs ? c->products[r * c->outputs + o] : 0;
        expected = activation == ACT_RELU ? fmaxf(expected, 0) : activation == ACT_TANH ? tanhf(expected) : expected;
        expected += adds || o >= c->outputs ? c->residual[i] : 0;
        expect(fabsf(results[i] - expected) <= (activation == ACT_TANH ? 2e-6 : 0),
               "%s, case %d: [%d, %d] is %a, not %a", device->name, c->number, r, o, results[i], expected);
    }
    const uint64_t hash = activation == ACT_TANH ? 0 : span_hash((Span){output.data, matrix_bytes(output)}, 0);
    free(output.data);
    return hash;
}

static void check_predict(Device *device, const Case *c, Weights weights)
{
    const int best = MIN((int)BEST, c->outputs);
    const Choice choice = {best, mem_alloc(c->rows, sizeof(int32_t[BEST])), mem_alloc(c->rows, sizeof(float[BEST]))};
    device->kernels->predict(device, &(PredictArgs){input_of(c), weights, c->bias, choice});
    for (int i = 0; i < c->rows * best; i++) {
        const float *logits = c->products + i / best * c->outputs, chosen = logits[choice.ids[i]];
        double sum = 0;
        int better = 0;
        for (int o = 0; o < c->outputs; o++) {
            sum += exp((double)logits[o] - logits[choice.ids[i - i % best]]);
            better += logits[o] > chosen || (logits[o] == chosen && o < choice.ids[i]);
        }
        assert_int_equal(better, i % best);
        expect_near(choice.log_probs[i], (double)chosen - logits[choice.ids[i - i % best]] - log(sum), 2e-4);
    }
    free(choice.ids);
    free(choice.log_probs);
}

static void check_embed(Device *device, const Case *c, Weights weights)
{
    const int32_t id = c->outputs - 1;
    float *row = mem_alloc(c->inputs, sizeof *row);
    int *whole = mem_alloc(c->inputs, sizeof *whole);
    device->kernels->embed(device, &(EmbedArgs){matrix_dense(weights.data, c->outputs, c->inputs, TYPE_INT8),
                                                matrix_dense(row, 1, c->inputs, TYPE_F32), &id, 2});
    const float scale = quantize(c->values + id * c->inputs, c->inputs, true, whole);
    for (int i = 0; i < c->inputs; i++)
        expect_near(row[i], (float)whole[i] * scale * 2, 0);
    free(row);
    free(whole);
}

/* The caller frees their data. */
static Weights prepare(Device *device, const float *values, int outputs, int inputs)
{
    Weights weights = {NULL, outputs, inputs, TYPE_INT8};
    const size_t size = device->kernels->weights_size(&weights);
    weights.data = memset(mem_alloc(size, 1), 0x55 + device->subdevice_count, size);
    device->kernels->prepare_weights(device, &weights, values);
    return weights;
}

enum { MAX_DEVICES = 2 * ISA_COUNT };
static Device *devices[MAX_DEVICES + 1];

/* It prints a digest of the fastest set's weights and products, for tests/aarch64 to compare across processors. */
static void every_set_gives_the_exact_result(void **state)
{
    (void)state;
    uint64_t digest = 0;
    for (int number = 0; number < TRIALS; number++) {
        Case c = draw_case(number);
        const Weights first = prepare(devices[0], c.values, c.outputs, c.inputs);
        for (Device **device = devices; *device; device++) {
            const Weights weights = prepare(*device, c.values, c.outputs, c.inputs);
            assert_memory_equal(weights.data, first.data, int8_bytes(c.outputs, c.inputs));
            const uint64_t hash = check_linear(*device, &c, weights);
            if (!device[1])
                digest = span_hash((Span){weights.data, int8_bytes(c.outputs, c.inputs)}, digest ^ hash);
            check_predict(*device, &c, weights);
            check_embed(*device, &c, weights);
            free(weights.data);
        }
        void *arrays[] = {first.data, c.input, c.values, c.bias, c.residual, c.products};
        for (size_t i = 0; i < COUNT_OF(arrays); i++)
            free(arrays[i]);
    }
    print_message("digest of the weights and products: %016" PRIx64 "\n", digest);
}

static void what_is_not_finite_spoils_only_its_own_sums(void **state)
{
    (void)state;
    float values[3][2] = {{1, 0}, {NAN, 1}, {1, INFINITY}}, output[3][3];
    for (Device **device = devices; *device; device++) {
        const Weights weights = prepare(*device, *values, 3, 2);
        (*device)->kernels->linear(*device, &(LinearArgs){matrix_dense(values, 3, 2, TYPE_F32),
                                                          matrix_dense(output, 3, 3, TYPE_F32), weights,
                                                          .activation = ACT_RELU});
        expect_near(output[0][0], 1, 1e-6);
        for (int i = 1; i < 9; i++)
            assert_true(isnan(output[i / 3][i % 3]));
        free(weights.data);
    }
}

int main(void)
{
    Error err;
    int count = 0;
    for (int i = 0; i < MAX_DEVICES; i++)
        if (isa_runs_here(i / 2))
            expect_ok(devices[count++] = device_open_isa(i / 2, i % 2 ? 3 : 1, &err), &err);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_set_gives_the_exact_result),
                                       cmocka_unit_test(what_is_not_finite_spoils_only_its_own_sums)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (int i = 0; i < count; i++)
        device_close(devices[i]);
    return failures;
}
