/* The elementwise part of an LSTM step. */
#include "core/cpu/fill.h"
#include "core/cpu/vec_math.h"

enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATES };

static ALWAYS_INLINE Row gate_row(Matrix gates, int row, int gate)
{
    int width = gates.columns / GATES;
    return row_of(matrix_columns(gates, gate * width, width), row);
}

typedef struct Cell {
    Vec input, forget, candidate, output, previous, state;
} Cell;

static ALWAYS_INLINE Cell cell_at(Matrix gates, Matrix previous, int row, int at)
{
    Cell cell = {
        .input = vec_sigmoid(row_load(gate_row(gates, row, INPUT_GATE), at)),
        .forget = vec_sigmoid(row_load(gate_row(gates, row, FORGET_GATE), at)),
        .candidate = vec_tanh(row_load(gate_row(gates, row, CANDIDATE), at)),
        .output = vec_sigmoid(row_load(gate_row(gates, row, OUTPUT_GATE), at)),
        .previous = row_load(row_of(previous, row), at),
    };
    cell.state = vec_fma(cell.forget, cell.previous, cell.input * cell.candidate);
    return cell;
}

static void lstm_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const LstmArgs args = *(const LstmArgs *)context;
    for (int r = first; r < end; r++) {
        for (int i = 0; i < args.cell.columns; i += LANES) {
            Cell cell = cell_at(args.gates, args.previous_cell, r, i);
            row_store(row_of(args.cell, r), i, cell.state);
            row_store(row_of(args.hidden, r), i, cell.output * vec_tanh(cell.state));
        }
    }
}

static void lstm(Device *device, const LstmArgs *args)
{
    cpu_parallel_rows(device, args->gates.rows, args->gates.columns, lstm_rows, args);
}

static void lstm_grad_rows(const void *context, int first, int end, void *scratch)
{
    (void)scratch;
    const LstmGradArgs args = *(const LstmGradArgs *)context;
    const LstmArgs grad = args.grad;
    for (int r = first; r < end; r++) {
        for (int i = 0; i < grad.cell.columns; i += LANES) {
            Cell cell = cell_at(args.gates, args.previous_cell, r, i);
            Vec squashed = vec_tanh(cell.state), hidden = row_load(row_of(grad.hidden, r), i);
            Vec state = row_load(row_of(grad.cell, r), i) + hidden * cell.output * (1.0F - squashed * squashed);
            row_store(gate_row(grad.gates, r, INPUT_GATE), i,
                      state * cell.candidate * cell.input * (1.0F - cell.input));
            row_store(gate_row(grad.gates, r, FORGET_GATE), i,
                      state * cell.previous * cell.forget * (1.0F - cell.forget));
            row_store(gate_row(grad.gates, r, CANDIDATE), i,
                      state * cell.input * (1.0F - cell.candidate * cell.candidate));
            row_store(gate_row(grad.gates, r, OUTPUT_GATE), i, hidden * squashed * cell.output * (1.0F - cell.output));
            row_put(row_of(grad.previous_cell, r), i, state * cell.forget, true);
        }
    }
}

static void lstm_grad(Device *device, const LstmGradArgs *args)
{
    cpu_parallel_rows(device, args->gates.rows, args->gates.columns, lstm_grad_rows, args);
}

void ISA_NAME(fill_lstm)(Kernels *kernels)
{
    kernels->lstm = lstm;
    kernels->lstm_grad = lstm_grad;
}
