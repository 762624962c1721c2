/* The kernels that treat each row alone. */
#include "tests/core/compute/rig.h"

typedef struct Shape {
    int rows, columns;
} Shape;

/* Every fourth is large enough to be shared among threads, and every eighth is wider than a GPU's block. */
static Shape draw_shape(Rig *rig)
{
    if (rig->number % 8 == 5)
        return (Shape){draw_size(rig, 5), 1024 + draw_width(rig, 1100)};
    bool large = rig->number % 4 == 3;
    int rows = large ? 100 + draw_size(rig, 100) : draw_size(rig, 70);
    return (Shape){rows, large ? 200 + draw_width(rig, 100) : draw_width(rig, 70)};
}

static int index_at(const Array *indices, int i)
{
    return indices->values ? (int)indices->values[i] : i;
}

static void embed(Rig *rig)
{
    const Shape shape = draw_shape(rig);
    const float scale = 2.5F;
    Array *table = new_matrix(rig, 9, shape.columns, TYPE_F32), *ids = new_ints(rig, shape.rows, 1, 9);
    Array *position_table = draw_flag(rig) ? new_matrix(rig, 5, shape.columns, TYPE_F32) : absent(rig);
    Array *positions = position_table->values ? new_ints(rig, shape.rows, 1, 5) : absent(rig);
    Array *rows = new_matrix(rig, shape.rows, shape.columns, draw_type(rig));
    TestDropout drops = draw_dropout(rig, shape.rows);
    rig_upload(rig);
    for (RowRange range = {0}; next_range(rig, shape.rows, &range);)
        RUN(rig, embed,
            &(EmbedArgs){table->matrix, rows_in(rows, range), row_address(ids, range.first), scale,
                         position_table->matrix, row_address(positions, range.first),
                         dropout_from(drops, range.first)});
    if (!rig_download(rig))
        return;

    FOR_EACH (rows, r, c) {
        double position = position_table->values ? AT(position_table, index_at(positions, r), c) : 0;
        AT(rows, r, c) = (AT(table, index_at(ids, r), c) * scale + position) * drop_factor(drops, r, c);
    }
    rows->tolerance = 1e-6;
}

/* Every fourth has many rows, of one word, of a few or of mostly different ones. */
static void embed_grad(Rig *rig)
{
    const bool many = rig->number % 4 == 2;
    const Shape shape = many ? (Shape){1000 + draw_size(rig, 300), draw_width(rig, 20)} : draw_shape(rig);
    const int words = many ? (int[]){1, 9, 2000}[rig->number / 4 % 3] : 9;
    const float scale = many ? 0.125F : 0.75F;
    Array *table = new_matrix(rig, words, shape.columns, TYPE_F32), *ids = new_ints(rig, shape.rows, 1, words);
    Array *rows = new_matrix(rig, shape.rows, shape.columns, draw_type(rig));
    TestDropout drops = draw_dropout(rig, shape.rows);
    rig_upload(rig);
    RUN(rig, embed_grad, &(EmbedArgs){table->matrix, rows->matrix, ids->matrix.data, scale, .dropout = drops.dropout});
    if (!rig_download(rig))
        return;

    FOR_EACH (rows, r, c)
        AT(table, index_at(ids, r), c) += AT(rows, r, c) * scale * drop_factor(drops, r, c);
    table->tolerance = 1e-5;
}

static void move(Rig *rig)
{
    const Shape shape = draw_shape(rig);
    const bool accumulate = draw_flag(rig);
    Array *from = new_matrix(rig, shape.rows + 2, shape.columns, draw_type(rig));
    const bool narrow_cache = !rig->device->is_gpu && rig->number % 4 == 0;
    Array *to = new_matrix(rig, shape.rows + 3, shape.columns, narrow_cache ? TYPE_BF16 : draw_type(rig));
    Array *from_rows = draw_flag(rig) ? new_ints(rig, shape.rows, 1, shape.rows + 2) : absent(rig);
    Array *to_rows = draw_flag(rig) ? new_indices(rig, shape.rows, shape.rows + 3) : absent(rig);
    TestDropout drops = draw_dropout(rig, shape.rows);
    const bool scaled = rig->number % 3 == 1;
    rig_upload(rig);
    RUN(rig, move,
        &(MoveArgs){from->matrix, to->matrix, shape.rows, from_rows->matrix.data, to_rows->matrix.data, drops.dropout,
                    accumulate, scaled ? 0.5F : 0});
    if (!rig_download(rig))
        return;

    for (int r = 0; r < shape.rows; r++) {
        for (int c = 0; c < shape.columns; c++) {
            double *place = &AT(to, index_at(to_rows, r), c);
            double moved = AT(from, index_at(from_rows, r), c) * drop_factor(drops, r, c) * (scaled ? 0.5 : 1);
            *place = accumulate ? *place + moved : drops.dropout.threshold ? moved : rounded(moved, to->matrix.type);
        }
    }
    to->tolerance = accumulate || drops.dropout.threshold ? 1e-6 : 0;
}

static void multiply(Rig *rig)
{
    const Shape shape = draw_shape(rig);
    const bool accumulate = draw_flag(rig);
    const DataType type = draw_type(rig);
    Array *left = new_matrix(rig, shape.rows, shape.columns, type);
    Array *right = new_matrix(rig, shape.rows, shape.columns, type);
    Array *output = new_matrix(rig, shape.rows, shape.columns, type);
    rig_upload(rig);
    for (RowRange range = {0}; next_range(rig, shape.rows, &range);)
        RUN(rig, multiply,
            &(MultiplyArgs){rows_in(left, range), rows_in(right, range), rows_in(output, range), accumulate});
    if (!rig_download(rig))
        return;

    FOR_EACH (output, r, c)
        AT(output, r, c) = accumulate * AT(output, r, c) + AT(left, r, c) * AT(right, r, c);
    output->tolerance = 1e-6;
}

/* Rows are keyed 0, 1, 2..., the least random keys there are. Neighbours must still be dropped independently. */
static void dropout_keeps_its_share(Rig *rig)
{
    enum { SIDE = 256 };
    const double rate = (double[]){0.1, 0.5, 0.9}[rig->number], keep = 1 - rate;
    Array *ones = new_floats(rig, SIDE, SIDE), *keys = new_ints(rig, SIDE, 1, 1);
    FOR_EACH (ones, r, c) {
        AT(ones, r, c) = 1;
        keys->values[r] = r;
    }
    rig_upload(rig);
    RUN(rig, move,
        &(MoveArgs){ones->matrix, ones->matrix, SIDE, .dropout = {(uint32_t)(rate * 0x1p32), 1, 7, keys->matrix.data}});
    if (!rig_download(rig))
        return;

    double kept = 0, with_right = 0, with_below = 0;
    FOR_EACH (ones, r, c) {
        kept += result_at(ones, r, c);
        with_right += result_at(ones, r, c) * result_at(ones, r, (c + 1) % SIDE);
        with_below += result_at(ones, r, c) * result_at(ones, (r + 1) % SIDE, c);
    }
    const double deviation = sqrt(keep * rate) / SIDE;
    expect_near(kept / (SIDE * SIDE), keep, 4 * deviation);
    expect_near(with_right / (SIDE * SIDE), keep * keep, 8 * deviation);
    expect_near(with_below / (SIDE * SIDE), keep * keep, 8 * deviation);
    ones->tolerance = INFINITY;
}

typedef struct Moments {
    double mean, deviation;
} Moments;

static Moments moments_of(const Array *input, int row, double epsilon, bool rms)
{
    const int size = input->matrix.columns;
    double mean = 0, variance = 0;
    for (int c = 0; c < size && !rms; c++)
        mean += AT(input, row, c) / size;
    for (int c = 0; c < size; c++)
        variance += pow(AT(input, row, c) - mean, 2) / size;
    return (Moments){mean, sqrt(variance + epsilon)};
}

static const float norm_epsilon = 0.01F;

/* The mean is far from zero, where a variance from the sum of squares would cancel. */
static Array *new_norm_input(Rig *rig, Shape shape)
{
    Array *input = new_matrix(rig, shape.rows, shape.columns, TYPE_F32);
    FOR_EACH (input, r, c)
        AT(input, r, c) += r % 2 * 20;
    return input;
}

static void normalise(Rig *rig, bool rms)
{
    const Shape shape = draw_shape(rig);
    Array *input = new_norm_input(rig, shape), *output = new_matrix(rig, shape.rows, shape.columns, draw_type(rig));
    Array *gain = new_floats(rig, 1, shape.columns), *bias = rms ? absent(rig) : new_floats(rig, 1, shape.columns);
    rig_upload(rig);
    for (RowRange range = {0}; next_range(rig, shape.rows, &range);)
        RUN(rig, norm,
            &(NormArgs){rows_in(input, range), rows_in(output, range), gain->matrix.data, bias->matrix.data,
                        norm_epsilon});
    if (!rig_download(rig))
        return;

    for (int r = 0; r < shape.rows; r++) {
        Moments m = moments_of(input, r, norm_epsilon, rms);
        for (int c = 0; c < shape.columns; c++)
            AT(output, r, c) = (AT(input, r, c) - m.mean) / m.deviation * gain->values[c] + (rms ? 0 : bias->values[c]);
    }
    output->tolerance = 3e-5;
}

static void norm(Rig *rig)
{
    normalise(rig, false);
}

static void rms_norm(Rig *rig)
{
    normalise(rig, true);
}

static void normalise_backward(Rig *rig, bool rms)
{
    const Shape shape = draw_shape(rig);
    const bool accumulate = draw_flag(rig);
    Array *input = new_norm_input(rig, shape), *input_grad = new_matrix(rig, shape.rows, shape.columns, TYPE_F32);
    Array *output_grad = new_matrix(rig, shape.rows, shape.columns, draw_type(rig));
    Array *gain = new_floats(rig, 1, shape.columns), *bias = rms ? absent(rig) : new_floats(rig, 1, shape.columns);
    Array *gain_grad = new_floats(rig, 1, shape.columns),
          *bias_grad = rms ? absent(rig) : new_floats(rig, 1, shape.columns);
    rig_upload(rig);
    RUN(rig, norm_grad,
        &(NormGradArgs){{input->matrix, output_grad->matrix, gain->matrix.data, bias->matrix.data, norm_epsilon},
                        input_grad->matrix,
                        accumulate,
                        gain_grad->matrix.data,
                        bias_grad->matrix.data});
    if (!rig_download(rig))
        return;

    scale_values(input_grad, accumulate);
    for (int r = 0; r < shape.rows; r++) {
        const Moments m = moments_of(input, r, norm_epsilon, rms);
        double through_mean = 0, through_deviation = 0;
        for (int c = 0; c < shape.columns; c++) {
            double standard = (AT(input, r, c) - m.mean) / m.deviation, grad = AT(output_grad, r, c);
            gain_grad->values[c] += grad * standard;
            through_deviation += grad * gain->values[c] * standard / shape.columns;
            if (rms)
                continue;
            bias_grad->values[c] += grad;
            through_mean += grad * gain->values[c] / shape.columns;
        }
        for (int c = 0; c < shape.columns; c++)
            AT(input_grad, r, c) += (AT(output_grad, r, c) * gain->values[c] - through_mean -
                                     through_deviation * (AT(input, r, c) - m.mean) / m.deviation) /
                                    m.deviation;
    }
    input_grad->tolerance = gain_grad->tolerance = 2e-4;
    bias_grad->tolerance = 1e-5;
}

static void norm_grad(Rig *rig)
{
    normalise_backward(rig, false);
}

static void rms_norm_grad(Rig *rig)
{
    normalise_backward(rig, true);
}

typedef struct Cell {
    double state, hidden;
} Cell;

/* The inputs are the four gates and the previous cell. */
enum { GATES = 4, CELL_INPUTS };

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

/* With `step` added to input number `nudged`. */
static Cell cell_at(const Array *gates, const Array *previous, int row, int column, int nudged, double step)
{
    double x[CELL_INPUTS] = {[GATES] = AT(previous, row, column)};
    for (int gate = 0; gate < GATES; gate++)
        x[gate] = AT(gates, row, gate * previous->matrix.columns + column);
    x[nudged] += step;
    double state = sigmoid(x[1]) * x[GATES] + sigmoid(x[0]) * tanh(x[2]);
    return (Cell){state, sigmoid(x[3]) * tanh(state)};
}

typedef struct Step {
    Array *gates, *previous, *cell, *hidden;
} Step;

static Step new_step(Rig *rig, Shape shape)
{
    Step step = {new_matrix(rig, shape.rows, GATES * shape.columns, draw_type(rig))};
    step.previous = new_matrix(rig, shape.rows, shape.columns, TYPE_F32);
    step.cell = new_matrix(rig, shape.rows, shape.columns, TYPE_F32);
    step.hidden = new_matrix(rig, shape.rows, shape.columns, draw_type(rig));
    scale_values(step.gates, draw_flag(rig) ? 3 : 150);
    return step;
}

static LstmArgs step_args(Step step, RowRange range)
{
    return (LstmArgs){rows_in(step.gates, range), rows_in(step.previous, range), rows_in(step.cell, range),
                      rows_in(step.hidden, range)};
}

static void lstm(Rig *rig)
{
    const Shape shape = draw_shape(rig);
    const Step step = new_step(rig, shape);
    rig_upload(rig);
    for (RowRange range = {0}; next_range(rig, shape.rows, &range);) {
        LstmArgs args = step_args(step, range);
        RUN(rig, lstm, &args);
    }
    if (!rig_download(rig))
        return;

    FOR_EACH (step.cell, r, c) {
        Cell cell = cell_at(step.gates, step.previous, r, c, 0, 0);
        AT(step.cell, r, c) = cell.state;
        AT(step.hidden, r, c) = cell.hidden;
    }
    step.cell->tolerance = step.hidden->tolerance = 2e-6;
}

static void lstm_grad(Rig *rig)
{
    const Shape shape = draw_shape(rig);
    const Step step = new_step(rig, shape), grad = new_step(rig, shape);
    rig_upload(rig);
    RUN(rig, lstm_grad,
        &(LstmGradArgs){step.gates->matrix, step.previous->matrix, step_args(grad, (RowRange){0, shape.rows})});
    if (!rig_download(rig))
        return;

    FOR_EACH (step.cell, r, c) {
        for (int i = 0; i < CELL_INPUTS; i++) {
            Cell up = cell_at(step.gates, step.previous, r, c, i, 1e-6);
            Cell down = cell_at(step.gates, step.previous, r, c, i, -1e-6);
            double slope =
                ((up.state - down.state) * AT(grad.cell, r, c) + (up.hidden - down.hidden) * AT(grad.hidden, r, c)) /
                2e-6;
            if (i < GATES)
                AT(grad.gates, r, i * shape.columns + c) = slope;
            else
                AT(grad.previous, r, c) += slope;
        }
    }
    grad.gates->tolerance = grad.previous->tolerance = 2e-6;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRIALS(embed, 24),    TRIALS(embed_grad, 24),    TRIALS(move, 48),     TRIALS(dropout_keeps_its_share, 3),
        TRIALS(norm, 24),     TRIALS(norm_grad, 24),     TRIALS(lstm, 12),     TRIALS(lstm_grad, 10),
        TRIALS(rms_norm, 12), TRIALS(rms_norm_grad, 12), TRIALS(multiply, 16),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
