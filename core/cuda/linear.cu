/* Linear layers. cuBLAS multiplies, and adds what it can without rounding twice; one kernel does the rest. */
#include "core/cuda/blas.cuh"
#include "core/cuda/column_sums.cuh"

/* Weights are row-major, with each row on a multiple of 16 bytes. */
static Matrix matrix_of(const Weights &weights)
{
    return {weights.data, weights.outputs, weights.inputs, ROUND_UP(weights.inputs, 8), weights.type};
}

static size_t weights_size(const Weights *weights)
{
    return matrix_bytes(matrix_of(*weights));
}

static void convert(Gpu *gpu, Matrix to, Matrix from)
{
    const MoveArgs args = {from, to, from.rows};
    gpu->device.kernels->move(&gpu->device, &args);
}

static void prepare_weights(Device *device, const Weights *weights, const float *values)
{
    convert(gpu_of(device), matrix_of(*weights),
            matrix_dense(const_cast<float *>(values), weights->outputs, weights->inputs, TYPE_F32));
}

static Matrix as_operand(Gpu *gpu, Matrix input, DataType type)
{
    if (input.type == type)
        return input;
    const Matrix converted = gpu_scratch_matrix(gpu, SCRATCH_OPERAND, input.rows, input.columns, type);
    convert(gpu, converted, input);
    return converted;
}

/* Tensor cores reach full speed only on multiples of 8, which a vocabulary seldom is. So a large layer is multiplied
 * in two parts: this many outputs, and the few that are left. */
static int even_outputs(int outputs, DataType type)
{
    return outputs > 1024 && type != TYPE_F32 ? outputs / 8 * 8 : outputs;
}

template <typename Multiply> static void for_each_part(int outputs, DataType type, Multiply multiply)
{
    const int even = even_outputs(outputs, type);
    multiply(0, even);
    if (even < outputs)
        multiply(even, outputs - even);
}

DEVICE float activate(Activation activation, float x)
{
    switch (activation) {
    case ACT_RELU:
        return x < 0 ? 0 : x; /* keeps a NaN */
    case ACT_GELU:
        return x * (1 + erff(x * (float)M_SQRT1_2)) / 2;
    case ACT_GELU_TANH:
        return x / (1 + expf(-x * (GELU_LINEAR + GELU_CUBIC * x * x)));
    case ACT_SILU:
        return x / (1 + expf(-x));
    case ACT_TANH:
        return tanhf(x);
    default:
        return x;
    }
}

DEVICE float slope(Activation activation, float saved)
{
    switch (activation) {
    case ACT_RELU:
        return saved > 0;
    case ACT_GELU:
        return (1 + erff(saved * (float)M_SQRT1_2)) / 2 +
               saved * expf(-saved * saved / 2) * (float)(M_2_SQRTPI * M_SQRT1_2 / 2);
    case ACT_GELU_TANH: {
        const float gate = 1 / (1 + expf(-saved * (GELU_LINEAR + GELU_CUBIC * saved * saved)));
        return gate * (1 + saved * (1 - gate) * (GELU_LINEAR + 3 * GELU_CUBIC * saved * saved));
    }
    case ACT_SILU: {
        const float gate = 1 / (1 + expf(-saved));
        return gate * (1 + saved * (1 - gate));
    }
    case ACT_TANH:
        return 1 - tanhf(saved) * tanhf(saved);
    default:
        return 1;
    }
}

/* args.input holds the product. */
static __global__ void epilogue_kernel(QuadGrid shape, LinearArgs args)
{
    int row, column;
    if (!find_quad(shape, row, column))
        return;
    const uint4 residual = args.residual.data ? fetch(args.residual, row, column) : uint4{};
    Quad x = load(args.input, row, column);
    if (args.bias)
        x = x + load(as_row(args.bias, args.output.columns), 0, column);
    if (args.preactivation.data)
        store(args.preactivation, row, column, x);
    EACH_OF_QUAD (i)
        x.at[i] = activate(args.activation, x.at[i]);
    store(args.output, row, column, x * drop_factors(args.dropout, row, column) + widen(residual, args.residual.type));
}

static void run_epilogue(Gpu *gpu, const LinearArgs &args)
{
    launch_by_quads(gpu, epilogue_kernel, args.output.rows, args.output.columns, args);
}

static void multiply(Gpu *gpu, Product product)
{
    if (blas_multiply(gpu, product))
        return;
    LinearArgs bias_alone = {product.result, product.result};
    bias_alone.bias = product.bias;
    product.bias = nullptr;
    blas_multiply(gpu, product);
    run_epilogue(gpu, bias_alone);
}

/* result = args.input * weights + args.bias + args.residual */
static void project(Gpu *gpu, const LinearArgs &args, Matrix result)
{
    const Matrix weights = matrix_of(args.weights), input = as_operand(gpu, args.input, weights.type);
    for_each_part(weights.rows, weights.type, [&](int first, int count) {
        const Matrix part = matrix_rows(weights, first, count);
        if (args.transposed)
            multiply(gpu, {matrix_columns(input, first, count), part, result, false, false,
                           first ? result : args.residual, first ? nullptr : args.bias});
        else
            multiply(gpu, {input, part, matrix_columns(result, first, count), false, true,
                           args.residual.data ? matrix_columns(args.residual, first, count) : args.residual,
                           args.bias ? args.bias + first : nullptr});
    });
}

/* To a 16-bit result cuBLAS may add only after it has rounded the product. */
static bool needs_epilogue(const LinearArgs &args)
{
    const Weights &weights = args.weights;
    if (args.activation != ACT_NONE || args.preactivation.data || args.dropout.threshold)
        return true;
    if (args.output.type == TYPE_F32)
        return args.residual.data && args.residual.type != TYPE_F32;
    const bool summed_in_parts = args.transposed && even_outputs(weights.outputs, weights.type) < weights.outputs;
    return args.output.type != weights.type || args.bias || args.residual.data || summed_in_parts;
}

static void linear(Device *device, const LinearArgs *args)
{
    Gpu *gpu = gpu_of(device);
    if (!needs_epilogue(*args)) {
        project(gpu, *args, args->output);
        return;
    }
    LinearArgs rest = *args;
    rest.input = gpu_scratch_matrix(gpu, SCRATCH_SUMS, args->output.rows, args->output.columns, TYPE_F32);
    project(gpu, {args->input, {}, args->weights, args->transposed}, rest.input);
    run_epilogue(gpu, rest);
}

static __global__ void activation_grad_kernel(QuadGrid shape, ActivationGradArgs args)
{
    int row, column;
    if (!find_quad(shape, row, column))
        return;
    const uint4 fetched = args.activation == ACT_NONE ? uint4{} : fetch(args.saved, row, column);
    Quad grad = load(args.output_grad, row, column) * drop_factors(args.dropout, row, column);
    const Quad saved = widen(fetched, args.saved.type);
    EACH_OF_QUAD (i)
        grad.at[i] *= slope(args.activation, saved.at[i]);
    store(args.product_grad, row, column, grad);
}

static void activation_grad(Device *device, const ActivationGradArgs *args)
{
    launch_by_quads(gpu_of(device), activation_grad_kernel, args->output_grad.rows, args->output_grad.columns, *args);
}

static void weight_grad(Device *device, const WeightGradArgs *args)
{
    Gpu *gpu = gpu_of(device);
    const Matrix grad = args->product_grad, input = as_operand(gpu, args->input, grad.type);
    const Matrix sums = matrix_dense(args->weight_grad, grad.columns, input.columns, TYPE_F32);
    if (args->bias_grad)
        add_column_sums(gpu, PlainTerms{{args->bias_grad}, grad}, grad.rows, grad.columns);
    if (!args->weight_grad)
        return;
    for_each_part(grad.columns, grad.type, [&](int first, int count) {
        const Matrix part = matrix_rows(sums, first, count);
        multiply(gpu, {matrix_columns(grad, first, count), input, part, true, false, part});
    });
}

void fill_linear(Kernels *kernels)
{
    kernels->weights_size = weights_size;
    kernels->prepare_weights = prepare_weights;
    kernels->linear = linear;
    kernels->activation_grad = activation_grad;
    kernels->weight_grad = weight_grad;
}
