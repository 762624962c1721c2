/* The elementwise part of an LSTM step. */
#include "core/cuda/quad.cuh"

enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATES };

DEVICE Matrix gate_of(const Matrix &gates, int gate)
{
    const int width = gates.columns / GATES;
    return window(gates, 0, gates.rows, gate * width, width);
}

DEVICE Quad sigmoid(Quad x)
{
    EACH_OF_QUAD (i)
        x.at[i] = 1 / (1 + expf(-x.at[i]));
    return x;
}

DEVICE Quad squash(Quad x)
{
    EACH_OF_QUAD (i)
        x.at[i] = tanhf(x.at[i]);
    return x;
}

DEVICE Quad one_minus(Quad x)
{
    return splat(1) + splat(-1) * x;
}

struct Cell {
    Quad input, forget, candidate, output, previous, state;
};

DEVICE Cell cell_at(const Matrix &gates, const Matrix &previous, int row, int column)
{
    uint4 fetched[GATES];
    EACH_OF_QUAD (gate)
        fetched[gate] = fetch(gate_of(gates, gate), row, column);
    Cell cell;
    cell.previous = load(previous, row, column);
    cell.input = sigmoid(widen(fetched[INPUT_GATE], gates.type));
    cell.forget = sigmoid(widen(fetched[FORGET_GATE], gates.type));
    cell.candidate = squash(widen(fetched[CANDIDATE], gates.type));
    cell.output = sigmoid(widen(fetched[OUTPUT_GATE], gates.type));
    cell.state = cell.forget * cell.previous + cell.input * cell.candidate;
    return cell;
}

static __global__ void lstm_kernel(QuadGrid shape, LstmArgs args)
{
    int row, column;
    if (!find_quad(shape, row, column))
        return;
    const Cell cell = cell_at(args.gates, args.previous_cell, row, column);
    store(args.cell, row, column, cell.state);
    store(args.hidden, row, column, cell.output * squash(cell.state));
}

static void lstm(Device *device, const LstmArgs *args)
{
    launch_by_quads(gpu_of(device), lstm_kernel, args->gates.rows, args->cell.columns, *args);
}

static __global__ void lstm_grad_kernel(QuadGrid shape, LstmGradArgs args)
{
    int row, column;
    if (!find_quad(shape, row, column))
        return;
    const LstmArgs &grad = args.grad;
    const Cell cell = cell_at(args.gates, args.previous_cell, row, column);
    const Quad squashed = squash(cell.state), hidden = load(grad.hidden, row, column);
    const Quad state = load(grad.cell, row, column) + hidden * cell.output * one_minus(squashed * squashed);
    store(gate_of(grad.gates, INPUT_GATE), row, column, state * cell.candidate * cell.input * one_minus(cell.input));
    store(gate_of(grad.gates, FORGET_GATE), row, column, state * cell.previous * cell.forget * one_minus(cell.forget));
    store(gate_of(grad.gates, CANDIDATE), row, column, state * cell.input * one_minus(cell.candidate * cell.candidate));
    store(gate_of(grad.gates, OUTPUT_GATE), row, column, hidden * squashed * cell.output * one_minus(cell.output));
    put(grad.previous_cell, row, column, state * cell.forget, true);
}

static void lstm_grad(Device *device, const LstmGradArgs *args)
{
    launch_by_quads(gpu_of(device), lstm_grad_kernel, args->gates.rows, args->grad.cell.columns, *args);
}

void fill_lstm(Kernels *kernels)
{
    kernels->lstm = lstm;
    kernels->lstm_grad = lstm_grad;
}
