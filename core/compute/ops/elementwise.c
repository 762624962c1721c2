/* The ops that treat each row alone: embedding, multiplying, normalising and the LSTM's gates. */
#include "core/compute/ops/ops.h"

typedef struct EmbedRecord {
    EmbedArgs args;
    Parameter *table;
    Tensor *output;
} EmbedRecord;

static void embed_backward(Pass *p, const void *record)
{
    const EmbedRecord *r = record;
    EmbedArgs args = r->args;
    args.table.data = r->table->gradient;
    args.rows = r->output->gradient;
    LAUNCH(p, embed_grad, &args);
}

Tensor *op_embed(Pass *p, Parameter *table, Tokens tokens, float scale, Matrix position_table, float dropout)
{
    REQUIRE(!position_table.data || position_table.columns == table->columns);
    Tensor *x = pass_tensor(p, tokens.layout->rows, table->columns, TYPE_F32, tokens.layout);
    EmbedArgs args = {
        .table = table->values ? matrix_dense(table->values, table->rows, table->columns, TYPE_F32)
                               : matrix_dense(table->weights.data, table->rows, table->columns, TYPE_INT8),
        .rows = x->value,
        .ids = tokens.ids,
        .scale = scale,
        .position_table = position_table,
        .positions = tokens.layout->positions,
        .dropout = pass_dropout(p, dropout, table->index, tokens.layout),
    };
    LAUNCH(p, embed, &args);
    x->requires_grad = parameter_learns(p, table);
    pass_record(p, embed_backward, x, &(EmbedRecord){args, table, x}, sizeof(EmbedRecord));
    return x;
}

Tensor *op_lookup(Pass *p, Parameter *table, const int32_t *ids, int count)
{
    Layout *layout = pass_host(p, 1, sizeof *layout);
    layout->rows = count;
    return op_embed(p, table, (Tokens){ids, layout}, 1, (Matrix){0}, 0);
}

typedef struct MultiplyRecord {
    Tensor *factors[2], *output;
} MultiplyRecord;

static void multiply_backward(Pass *p, const void *record)
{
    const MultiplyRecord *r = record;
    for (int i = 0; i < 2; i++) {
        if (!r->factors[i]->requires_grad)
            continue;
        const bool accumulate = pass_claim_gradient(p, r->factors[i]);
        LAUNCH(p, multiply,
               &(MultiplyArgs){r->output->gradient, r->factors[1 - i]->value, r->factors[i]->gradient, accumulate});
    }
}

Tensor *op_multiply(Pass *p, Tensor *left, Tensor *right)
{
    const Matrix shape = left->value;
    REQUIRE(right->value.rows == shape.rows && right->value.columns == shape.columns);
    Tensor *y = pass_tensor(p, shape.rows, shape.columns, shape.type, left->layout);
    y->requires_grad = left->requires_grad || right->requires_grad;
    LAUNCH(p, multiply, &(MultiplyArgs){left->value, right->value, y->value});
    pass_record(p, multiply_backward, y, &(MultiplyRecord){{left, right}, y}, sizeof(MultiplyRecord));
    return y;
}

typedef struct NormRecord {
    const Norm *norm;
    Tensor *input, *output;
} NormRecord;

static NormArgs norm_args(const Norm *norm, Matrix input, Matrix output)
{
    return (NormArgs){input, output, norm->gain->values, norm->bias ? norm->bias->values : NULL, norm->epsilon};
}

/* The kernel always adds up the gradients of the gain and the bias, so a frozen one gets scratch memory. */
static float *gradient_or_scratch(Pass *p, const Parameter *vector)
{
    return vector->trainable ? vector->gradient : op_zeros(p, 1, vector->rows, NULL)->value.data;
}

static void norm_backward(Pass *p, const void *record)
{
    const NormRecord *r = record;
    bool accumulate = pass_claim_gradient(p, r->input);
    float *gain_grad = gradient_or_scratch(p, r->norm->gain);
    float *bias_grad = r->norm->bias ? gradient_or_scratch(p, r->norm->bias) : NULL;
    LAUNCH(p, norm_grad,
           &(NormGradArgs){norm_args(r->norm, r->input->value, r->output->gradient), r->input->gradient, accumulate,
                           gain_grad, bias_grad});
}

Tensor *op_norm(Pass *p, const Norm *norm, Tensor *x, DataType type)
{
    REQUIRE(x->value.type == TYPE_F32 && x->value.columns == norm->gain->rows);
    Tensor *y = pass_tensor(p, x->value.rows, x->value.columns, type, x->layout);
    NormArgs args = norm_args(norm, x->value, y->value);
    LAUNCH(p, norm, &args);
    y->requires_grad = x->requires_grad;
    y->requires_grad |= parameter_learns(p, norm->gain);
    y->requires_grad |= parameter_learns(p, norm->bias);
    pass_record(p, norm_backward, y, &(NormRecord){norm, x, y}, sizeof(NormRecord));
    return y;
}

typedef struct LstmRecord {
    Tensor *gates, *previous_cell;
    LstmState state;
} LstmRecord;

static void lstm_backward(Pass *p, const void *record)
{
    const LstmRecord *r = record;
    REQUIRE(!r->gates->gradient.data);
    pass_claim_gradient(p, r->gates);
    LstmArgs grad = {r->gates->gradient, pass_gradient(p, r->previous_cell), pass_gradient(p, r->state.cell),
                     pass_gradient(p, r->state.hidden)};
    LAUNCH(p, lstm_grad, &(LstmGradArgs){r->gates->value, r->previous_cell->value, grad});
}

LstmState op_lstm(Pass *p, Tensor *gates, Tensor *previous_cell)
{
    const int rows = gates->value.rows, width = previous_cell->value.columns;
    REQUIRE(gates->value.columns == 4 * width && previous_cell->value.rows == rows);
    LstmState state;
    state.hidden = pass_tensor(p, rows, width, TYPE_F32, gates->layout);
    state.cell = pass_tensor(p, rows, width, TYPE_F32, gates->layout);
    state.hidden->requires_grad = state.cell->requires_grad = gates->requires_grad || previous_cell->requires_grad;
    LAUNCH(p, lstm, &(LstmArgs){gates->value, previous_cell->value, state.cell->value, state.hidden->value});
    pass_record(p, lstm_backward, state.hidden, &(LstmRecord){gates, previous_cell, state}, sizeof(LstmRecord));
    return state;
}
