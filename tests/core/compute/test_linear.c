#include "tests/core/compute/rig.h"

typedef struct Shape {
    int rows, outputs, inputs;
} Shape;

/* The first shapes cross the edges of blocks and chunks, in float32 and in pairs. The rest are small and many. */
static Shape draw_shape(Rig *rig)
{
    static const Shape large[] = {{1, 1, 1},     {193, 65, 33}, {391, 17, 19}, {7, 257, 513}, {13, 515, 257},
                                  {5, 70, 1030}, {1, 1031, 64}, {1027, 9, 21}, {514, 66, 18}, {12, 512, 512},
                                  {198, 259, 9}, {192, 64, 64}, {200, 5, 519}, {4701, 130, 3}};
    if (rig->number < 3 * (int)COUNT_OF(large))
        return large[rig->number / 3];
    Shape shape = {draw_size(rig, 20)};
    shape.outputs = draw_width(rig, 140);
    shape.inputs = draw_width(rig, 140);
    return shape;
}

static double activate(Activation activation, double x)
{
    switch (activation) {
    case ACT_RELU:
        return fmax(x, 0);
    case ACT_GELU:
        return x * (1 + erf(x / sqrt(2))) / 2;
    case ACT_GELU_TANH:
        return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case ACT_SILU:
        return x / (1 + exp(-x));
    case ACT_TANH:
        return tanh(x);
    default:
        return x;
    }
}

static void check_linear(Rig *rig, bool training)
{
    const Shape shape = draw_shape(rig);
    const bool plain = rig->number % 3 == 0, transposed = draw_flag(rig);
    const Activation activation = plain ? ACT_NONE : draw_below(rig, ACT_GELU_TANH + 1);
    Array *input = new_matrix(rig, shape.rows, shape.inputs, draw_type(rig));
    Array *values =
        transposed ? new_floats(rig, shape.inputs, shape.outputs) : new_floats(rig, shape.outputs, shape.inputs);
    Array *bias = draw_flag(rig) ? new_floats(rig, 1, shape.outputs) : absent(rig);
    Array *output = new_matrix(rig, shape.rows, shape.outputs, draw_type(rig));
    Array *saved = !plain && draw_flag(rig) ? new_matrix(rig, shape.rows, shape.outputs, draw_type(rig)) : absent(rig);
    Array *residual = plain || draw_flag(rig) ? absent(rig)
                      : draw_flag(rig)        ? output
                                              : new_matrix(rig, shape.rows, shape.outputs, draw_type(rig));
    TestDropout drops = plain ? (TestDropout){.row_keys = absent(rig)} : draw_dropout(rig, shape.rows);
    scale_values(values, 6 / sqrt(shape.inputs));
    rig_upload(rig);
    Weights weights = rig_weights(rig, values, transposed || draw_flag(rig));
    for (RowRange range = {0}; next_range(rig, shape.rows, &range);)
        RUN(rig, linear,
            &(LinearArgs){rows_in(input, range), rows_in(output, range), weights, transposed, bias->matrix.data,
                          activation, rows_in(saved, range), dropout_from(drops, range.first), rows_in(residual, range),
                          training});
    if (!rig_download(rig))
        return;

    FOR_EACH (output, r, c) {
        double sum = bias->matrix.data ? bias->values[c] : 0;
        for (int k = 0; k < shape.inputs; k++)
            sum += rounded(AT(input, r, k), rig->type) *
                   rounded(transposed ? AT(values, k, c) : AT(values, c, k), rig->type);
        if (saved->matrix.data)
            AT(saved, r, c) = sum;
        AT(output, r, c) =
            activate(activation, sum) * drop_factor(drops, r, c) + (residual->matrix.data ? AT(residual, r, c) : 0);
    }
    output->tolerance = saved->tolerance = 2e-5;
}

static void linear(Rig *rig)
{
    check_linear(rig, false);
}

static void linear_in_training(Rig *rig)
{
    check_linear(rig, true);
}

/* As after a ReLU. In every other trial one row is dense and signed, so the rig's split calls take both paths and must
 * agree to the bit. */
static void sparse_linear(Rig *rig)
{
    const Shape shape = {draw_size(rig, 30), 64 * (1 + rig->number % 5), draw_width(rig, 300)};
    Array *input = new_floats(rig, shape.rows, shape.inputs), *values = new_floats(rig, shape.outputs, shape.inputs);
    Array *bias = draw_flag(rig) ? new_floats(rig, 1, shape.outputs) : absent(rig);
    Array *output = new_floats(rig, shape.rows, shape.outputs);
    const int dense_row = rig->number % 2 ? draw_below(rig, shape.rows) : -1;
    FOR_EACH (input, r, k)
        if (r != dense_row && AT(input, r, k) < 0.9)
            AT(input, r, k) = 0;
    rig_upload(rig);
    const Weights weights = rig_weights(rig, values, false);
    for (RowRange range = {0}; next_range(rig, shape.rows, &range);)
        RUN(rig, linear,
            &(LinearArgs){rows_in(input, range), rows_in(output, range), weights, .bias = bias->matrix.data});
    if (!rig_download(rig))
        return;

    FOR_EACH (output, r, c) {
        AT(output, r, c) = bias->matrix.data ? bias->values[c] : 0;
        for (int k = 0; k < shape.inputs; k++)
            AT(output, r, c) += AT(input, r, k) * AT(values, c, k);
    }
    output->tolerance = 2e-5;
}

static void activation_grad(Rig *rig)
{
    const Shape shape = draw_shape(rig);
    const Activation activation = rig->number % (ACT_GELU_TANH + 1);
    Array *output_grad = new_matrix(rig, shape.rows, shape.outputs, draw_type(rig));
    Array *product_grad = draw_flag(rig) ? output_grad : new_matrix(rig, shape.rows, shape.outputs, draw_type(rig));
    Array *saved = activation == ACT_NONE ? absent(rig) : new_matrix(rig, shape.rows, shape.outputs, draw_type(rig));
    TestDropout drops = draw_dropout(rig, shape.rows);
    scale_values(saved, draw_flag(rig) ? 4 : 200);
    if (activation == ACT_RELU)
        FOR_EACH (saved, r, c)
            AT(saved, r, c) = fmax(AT(saved, r, c), 0) * drop_factor(drops, r, c);
    rig_upload(rig);
    RUN(rig, activation_grad,
        &(ActivationGradArgs){output_grad->matrix, product_grad->matrix, activation, saved->matrix, drops.dropout});
    if (!rig_download(rig))
        return;

    FOR_EACH (product_grad, r, c) {
        const double x = saved->values ? AT(saved, r, c) : 0, step = 1e-6;
        double slope = activation == ACT_RELU
                           ? x > 0
                           : (activate(activation, x + step) - activate(activation, x - step)) / (2 * step);
        AT(product_grad, r, c) = AT(output_grad, r, c) * drop_factor(drops, r, c) * slope;
    }
    product_grad->tolerance = 2e-6;
}

static void weight_grad(Rig *rig)
{
    const Shape shape = draw_shape(rig);
    Array *input = new_matrix(rig, shape.rows, shape.inputs, draw_type(rig));
    Array *product_grad = new_matrix(rig, shape.rows, shape.outputs, rig->type);
    /* Each large shape meets all three. 0: the weights' gradient only; 1: the bias's only, as for frozen weights. */
    const int wanted = rig->number % 3;
    Array *weights = wanted != 1 ? new_floats(rig, shape.outputs, shape.inputs) : absent(rig);
    Array *bias = wanted != 0 ? new_floats(rig, 1, shape.outputs) : absent(rig);
    scale_values(product_grad, 1 / sqrt(shape.rows));
    rig_upload(rig);
    RUN(rig, weight_grad,
        &(WeightGradArgs){input->matrix, product_grad->matrix, weights->matrix.data, bias->matrix.data});
    if (!rig_download(rig))
        return;

    FOR_EACH (product_grad, r, o) {
        for (int i = 0; i < shape.inputs && weights->values; i++)
            AT(weights, o, i) += AT(product_grad, r, o) * rounded(AT(input, r, i), rig->type);
        if (bias->values)
            bias->values[o] += AT(product_grad, r, o);
    }
    weights->tolerance = bias->tolerance = 1e-5;
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRIALS(linear, 120),
                                       TRIALS(sparse_linear, 12, true),
                                       TRIALS(activation_grad, 80),
                                       TRIALS(weight_grad, 70),
                                       TRIALS(linear_in_training, 60, .through_openblas = true),
                                       TRIALS(weight_grad, 48, .through_openblas = true)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
