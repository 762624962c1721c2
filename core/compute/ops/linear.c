/* The ops that multiply by weights: linear layers, and the output layer with its loss. */
#include "core/compute/ops/ops.h"

#include "core/base/memory.h"

static bool projection_learns(Pass *p, const Projection *projection)
{
    const bool bias_learns = parameter_learns(p, projection->bias);
    return parameter_learns(p, projection->weight) || bias_learns;
}

static void add_weight_grad(Pass *p, const Projection *projection, Matrix input, Matrix product_grad)
{
    float *bias_grad = projection->bias ? projection->bias->gradient : NULL;
    if (projection->weight->gradient || bias_grad)
        LAUNCH(p, weight_grad, &(WeightGradArgs){input, product_grad, projection->weight->gradient, bias_grad});
}

/* The inputs and product gradients of all the steps of a recurrence, stacked, in the pass's precision. */
typedef struct DeferredGradient {
    Matrix inputs;
    Tensor products; /* only their gradient is kept */
    int rows;        /* grows with each step forward, and shrinks with each step back */
} DeferredGradient;

static void deferred_backward(Pass *p, const void *record)
{
    const Projection *projection = record;
    DeferredGradient *deferred = projection->deferred;
    REQUIRE(deferred->rows == 0);
    add_weight_grad(p, projection, deferred->inputs, deferred->products.gradient);
    pass_recycle(p, &deferred->inputs);
}

Projection op_repeat(Pass *p, Projection projection, int rows)
{
    if (!p->training || !projection_learns(p, &projection))
        return projection;
    projection.deferred = pass_host(p, 1, sizeof(DeferredGradient));
    projection.deferred->inputs = pass_matrix(p, rows, projection.weight->columns, p->precision);
    projection.deferred->products.requires_grad = true;
    pass_record(p, deferred_backward, &projection.deferred->products, &projection, sizeof projection);
    return projection;
}

/* Returns the copy. */
static Matrix push_input(Pass *p, DeferredGradient *deferred, Matrix input)
{
    REQUIRE(deferred->rows + input.rows <= deferred->inputs.rows);
    const Matrix copy = matrix_rows(deferred->inputs, deferred->rows, input.rows);
    deferred->rows += input.rows;
    LAUNCH(p, move, &(MoveArgs){input, copy, input.rows});
    return copy;
}

/* Where the next step of the backward pass writes the gradient of its product. */
static Matrix pop_product_grad(Pass *p, DeferredGradient *deferred, int rows, int columns)
{
    if (!deferred->products.gradient.data) {
        REQUIRE(deferred->rows == deferred->inputs.rows);
        deferred->products.gradient = pass_matrix(p, deferred->rows, columns, p->precision);
    }
    deferred->rows -= rows;
    return matrix_rows(deferred->products.gradient, deferred->rows, rows);
}

/* From the gradient of the product to those of the weight, the bias and, unless it is absent, the input. */
static void project_backward(Pass *p, const Projection *projection, Matrix input, Matrix product_grad,
                             Matrix input_grad, bool accumulate)
{
    if (!projection->deferred)
        add_weight_grad(p, projection, input, product_grad);
    if (!input_grad.data)
        return;
    REQUIRE(projection->weight->weights.trainable);
    LAUNCH(p, linear,
           &(LinearArgs){product_grad, input_grad, projection->weight->weights, .transposed = true,
                         .residual = accumulate ? input_grad : (Matrix){0}});
}

typedef struct LinearRecord {
    const Projection *projection;
    Tensor *input, *output, *residual;
    Activation activation;
    Matrix saved;
    Dropout dropout;
} LinearRecord;

static void residual_backward(Pass *p, Tensor *residual, Tensor *output)
{
    if (!residual->gradient.data && residual->value.type == output->value.type) {
        residual->gradient = output->gradient; /* the same values, so the residual takes over the memory */
        output->gradient.data = NULL;
        return;
    }
    bool accumulate = pass_claim_gradient(p, residual);
    LAUNCH(p, move, &(MoveArgs){output->gradient, residual->gradient, output->value.rows, .accumulate = accumulate});
}

static void linear_backward(Pass *p, const void *record)
{
    const LinearRecord *r = record;
    Matrix output_grad = r->output->gradient, product_grad = output_grad, temporary = {0};
    DeferredGradient *deferred = r->projection->deferred;
    bool converts = output_grad.type != p->precision;
    if (deferred || converts || r->activation != ACT_NONE || r->dropout.threshold) {
        if (deferred)
            product_grad = pop_product_grad(p, deferred, output_grad.rows, output_grad.columns);
        else if (converts || r->residual)
            product_grad = temporary = pass_matrix(p, output_grad.rows, output_grad.columns, p->precision);
        LAUNCH(p, activation_grad,
               &(ActivationGradArgs){output_grad, product_grad, r->activation, r->saved, r->dropout});
    }
    const bool to_input = r->input->requires_grad, accumulate = to_input && pass_claim_gradient(p, r->input);
    project_backward(p, r->projection, r->input->value, product_grad, to_input ? r->input->gradient : (Matrix){0},
                     accumulate);
    pass_recycle(p, &temporary);
    if (r->residual && r->residual->requires_grad)
        residual_backward(p, r->residual, r->output);
}

Tensor *op_linear(Pass *p, const Projection *projection, Tensor *x, Epilogue epilogue)
{
    const Weights weights = projection->weight->weights;
    const int rows = x->value.rows;
    REQUIRE(x->value.columns == weights.inputs &&
            p->precision == (weights.type == TYPE_INT8 ? TYPE_F32 : weights.type));
    Tensor *y = pass_tensor(p, rows, weights.outputs, epilogue.narrow ? p->precision : TYPE_F32, x->layout);
    y->requires_grad =
        projection_learns(p, projection) || x->requires_grad || (epilogue.residual && epilogue.residual->requires_grad);
    LinearArgs args = {projection->deferred ? push_input(p, projection->deferred, x->value) : x->value,
                       y->value,
                       weights,
                       .bias = projection_bias(projection),
                       .activation = epilogue.activation,
                       .dropout = pass_dropout(p, epilogue.dropout, projection->weight->index, x->layout),
                       .training = p->training};
    if (epilogue.residual) {
        args.residual = epilogue.residual->value;
        REQUIRE(args.residual.rows == rows && args.residual.columns == weights.outputs && args.activation != ACT_RELU);
    }
    if (p->training && y->requires_grad && args.activation != ACT_NONE && args.activation != ACT_RELU)
        args.preactivation = pass_matrix(p, rows, weights.outputs, y->value.type);
    LAUNCH(p, linear, &args);

    const Matrix saved = args.activation == ACT_RELU ? y->value : args.preactivation;
    LinearRecord record = {projection, x, y, epilogue.residual, args.activation, saved, args.dropout};
    pass_record(p, linear_backward, y, &record, sizeof record);
    return y;
}

/* Each slice reads the weights and rewrites their gradient, so a wider model needs more rows to make up for that.
 * A GPU needs more still, and has no cache that a small slice would stay in. */
static int slice_rows(const Device *device, int rows, int width)
{
    int slices = DIVIDE_UP(rows, device->is_gpu ? 2048 : MIN(MAX(width, 384), 768));
    return DIVIDE_UP(rows, slices);
}

void op_cross_entropy(Pass *p, const Projection *output, Tensor *x, Targets targets, Totals *totals)
{
    const Weights weights = output->weight->weights;
    REQUIRE(x->value.columns == weights.inputs && weights.type == p->precision);
    const int rows = x->value.rows, copies = targets.consistency > 0 ? 2 : 1;
    const int slice = ROUND_UP(slice_rows(p->device, rows, weights.inputs), copies);
    REQUIRE(copies == 1 || (p->training && rows % 2 == 0));
    /* Rows start on cache lines whatever the size of the vocabulary. */
    const int stride = ROUND_UP(weights.outputs, 32);
    Matrix logits = pass_matrix(p, slice, stride, TYPE_F32), gradient = {0};
    if (p->training)
        gradient = p->precision == TYPE_F32 ? logits : pass_matrix(p, slice, stride, p->precision);
    logits.columns = gradient.columns = weights.outputs;
    const bool to_input = p->training && x->requires_grad, accumulate = to_input && pass_claim_gradient(p, x);

    for (int first = 0; first < rows && !p->failed; first += slice) {
        logits.rows = gradient.rows = MIN(slice, rows - first);
        Matrix input = matrix_rows(x->value, first, logits.rows);
        LAUNCH(p, linear,
               &(LinearArgs){input, logits, weights, .bias = projection_bias(output), .training = p->training});
        LAUNCH(p, loss,
               &(LossArgs){logits, gradient, targets.ids + first / copies, targets.smoothing, targets.pad_id, totals,
                           p->loss_scale, targets.consistency});
        if (p->training)
            project_backward(p, output, input, gradient,
                             to_input ? matrix_rows(x->gradient, first, logits.rows) : (Matrix){0}, accumulate);
    }
}
