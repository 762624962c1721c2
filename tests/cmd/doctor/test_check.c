/* The self-check passes a sound device, and names each fault that is planted in one. The device is a CPU. */
#include "core/base/memory.h"
#include "core/compute/kernels.h"
#include "models/check/check.h"
#include "tests/support/support.h"

static Kernels correct;

/* The table is the device's own, in memory that can be written. */
static Kernels *open_device(Device **device)
{
    Error err;
    *device = device_open_cpu(1, &err);
    expect_ok(*device, &err);
    correct = *(*device)->kernels;
    return (Kernels *)(*device)->kernels;
}

static void expect_named(Device *device, DataType precision, const char *name)
{
    Buffer report = {0};
    Error err;
    buffer_append_byte(&report, '\n');
    expect_error(device_check(device, precision, &report, &err), &err, "disagrees with the CPU");
    bool named = false;
    for (const char *at = report.data; (at = strstr(at + 1, name));)
        named |= at[-1] == '\n' && strchr(" ,", at[strlen(name)]);
    expect(named, "the report lacks %s:%s", name, report.data);
    buffer_free(&report);
    device_close(device);
}

static void rounding_is_no_fault(void **state)
{
    (void)state;
    Device *device;
    open_device(&device);
    Buffer report = {0};
    Error err;
    expect_ok(device_check(device, device->training_type, &report, &err), &err);
    assert_int_equal(report.size, 0);
    device_close(device);
}

#define IDLE(kernel, Args)                                                                                             \
    static void idle_##kernel(Device *device, const Args *args)                                                        \
    {                                                                                                                  \
        (void)device, (void)args;                                                                                      \
    }

/* clang-format off */
#define EACH_KERNEL(X) \
    X(linear, LinearArgs) X(activation_grad, ActivationGradArgs) X(weight_grad, WeightGradArgs) X(embed, EmbedArgs) \
    X(embed_grad, EmbedArgs) X(move, MoveArgs) X(norm, NormArgs) X(norm_grad, NormGradArgs) \
    X(attention, AttentionArgs) X(attention_grad, AttentionGradArgs) X(cached_attention, AttentionArgs) \
    X(lstm, LstmArgs) X(lstm_grad, LstmGradArgs) X(loss, LossArgs) X(predict, PredictArgs) X(mix, MixArgs) \
    X(choose, ChooseArgs) X(update, UpdateArgs) X(multiply, MultiplyArgs) X(adafactor, AdafactorArgs)
/* clang-format on */

EACH_KERNEL(IDLE)

static void a_kernel_that_does_nothing_is_named(void **state)
{
    (void)state;
    Device *device;
#define TRY(kernel, Args)                                                                                              \
    open_device(&device)->kernel = idle_##kernel;                                                                      \
    expect_named(device, TYPE_F32, #kernel);
    EACH_KERNEL(TRY)
}

static void short_copy(Device *device, void *to, const void *from, size_t bytes)
{
    correct.copy(device, to, from, bytes - 32);
}

static void short_zero(Device *device, void *memory, size_t bytes)
{
    correct.zero(device, memory, bytes - 32);
}

static void short_sum(Device *device, const float *gradient, size_t count, Totals *totals)
{
    correct.sum_squares(device, gradient, count / 8 * 8, totals);
}

static void short_blend(Device *device, float *average, const float *values, size_t count, float share)
{
    correct.blend(device, average, values, count / 8 * 8, share);
}

static void wide_move(Device *device, const MoveArgs *args)
{
    MoveArgs wrong = *args;
    if (args->to.stride > args->to.columns && args->from.stride > args->from.columns && args->count > 11)
        wrong.from.columns = ++wrong.to.columns;
    correct.move(device, &wrong);
}

static void a_fault_at_an_edge_is_named(void **state)
{
    (void)state;
    Device *device;
    open_device(&device)->copy = short_copy;
    expect_named(device, TYPE_F32, "copy");
    open_device(&device)->zero = short_zero;
    expect_named(device, TYPE_F32, "zero");
    open_device(&device)->sum_squares = short_sum;
    expect_named(device, TYPE_F32, "sum_squares");
    open_device(&device)->blend = short_blend;
    expect_named(device, TYPE_F32, "blend");
    open_device(&device)->move = wide_move;
    expect_named(device, TYPE_F32, "move");
}

static void forgetful_projection(Device *device, const LinearArgs *args)
{
    LinearArgs wrong = *args;
    if (!args->dropout.threshold && args->residual.data)
        wrong.bias = NULL;
    correct.linear(device, &wrong);
}

static void impatient_weight_grad(Device *device, const WeightGradArgs *args)
{
    WeightGradArgs wrong = *args;
    if (args->input.rows > 1000)
        wrong.input.rows = wrong.product_grad.rows = args->input.rows / 8 * 8;
    correct.weight_grad(device, &wrong);
}

static void a_fault_in_one_use_of_a_product_is_named(void **state)
{
    (void)state;
    Device *device;
    open_device(&device)->linear = forgetful_projection;
    expect_named(device, TYPE_F32, "linear");
    open_device(&device)->weight_grad = impatient_weight_grad;
    expect_named(device, TYPE_F32, "weight_grad");
}

static float excess;

static void sharp_attention(Device *device, const AttentionArgs *args)
{
    AttentionArgs wrong = *args;
    wrong.scale *= 1 + excess;
    correct.attention(device, &wrong);
}

/* Keeps the small model's output layer as it was before the update. */
static void forgetful_weights(Device *device, const Weights *weights, const float *values)
{
    static const void *prepared;
    if (weights->outputs == 23 && prepared == weights->data) {
        prepared = NULL;
        return;
    }
    if (weights->outputs == 23)
        prepared = weights->data;
    correct.prepare_weights(device, weights, values);
}

static void a_small_error_is_named(void **state)
{
    (void)state;
    Device *device;
    open_device(&device)->attention = sharp_attention;
    excess = 1e-3F;
    expect_named(device, TYPE_F32, "attention");
    open_device(&device)->attention = sharp_attention;
    excess = 0.05F;
    expect_named(device, device->training_type, "attention");
}

static void a_fault_that_only_training_meets_is_named(void **state)
{
    (void)state;
    Device *device;
    open_device(&device)->prepare_weights = forgetful_weights;
    expect_named(device, TYPE_F32, "a Transformer's training step");
}

static void *no_memory(Device *device, size_t bytes)
{
    (void)device, (void)bytes;
    return NULL;
}

static void a_full_device_is_no_disagreement(void **state)
{
    (void)state;
    Device *device;
    open_device(&device)->allocate = no_memory;
    Buffer report = {0};
    Error err;
    expect_error(device_check(device, TYPE_F32, &report, &err), &err, "too little free memory");
    assert_int_equal(report.size, 0);
    device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_is_no_fault),
        cmocka_unit_test(a_kernel_that_does_nothing_is_named),
        cmocka_unit_test(a_fault_at_an_edge_is_named),
        cmocka_unit_test(a_fault_in_one_use_of_a_product_is_named),
        cmocka_unit_test(a_small_error_is_named),
        cmocka_unit_test(a_fault_that_only_training_meets_is_named),
        cmocka_unit_test(a_full_device_is_no_disagreement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
