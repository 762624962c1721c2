/* Multi-head attention over packed rows, and its derivative. */
#include "core/compute/ops/ops.h"

#include "core/base/memory.h"

typedef struct AttentionRecord {
    Attention attention;
    AttentionArgs args;
    Tensor *output;
} AttentionRecord;

static Matrix values_of(Columns columns, int width)
{
    REQUIRE(columns.first + width <= columns.tensor->value.columns);
    return matrix_columns(columns.tensor->value, columns.first, width);
}

/* The rows that the ranges can reach, of a table of relative positions or of its gradient. */
static Matrix reachable_rows(const Attention *a, float *data)
{
    const Parameter *table = a->relative_positions;
    const int reach = MIN(table->rows / 2, a->ranges.max_keys - 1);
    return matrix_rows(matrix_dense(data, table->rows, table->columns, TYPE_F32), table->rows / 2 - reach,
                       2 * reach + 1);
}

/* Whether queries, keys and values are exactly the columns of their tensors, which have no gradients yet. */
static bool writes_whole_gradients(const Attention *a)
{
    const Tensor *queries = a->queries.tensor, *memory = a->keys.tensor;
    int columns = queries->value.columns + (memory == queries ? 0 : memory->value.columns);
    return a->values.tensor == memory && a->values.first != a->keys.first && columns == 3 * a->width &&
           !queries->gradient.data && !memory->gradient.data;
}

static Matrix gradient_of(Pass *p, Columns columns, int width, bool accumulate)
{
    if (accumulate)
        pass_gradient(p, columns.tensor);
    else
        pass_claim_gradient(p, columns.tensor);
    return matrix_columns(columns.tensor->gradient, columns.first, width);
}

static void attention_backward(Pass *p, const void *record)
{
    const AttentionRecord *r = record;
    const Attention *a = &r->attention;
    AttentionGradArgs args = {r->args, .accumulate = !writes_whole_gradients(a)};
    args.forward.output = r->output->gradient;
    args.query_grad = gradient_of(p, a->queries, a->width, args.accumulate);
    args.key_grad = gradient_of(p, a->keys, a->width, args.accumulate);
    args.value_grad = gradient_of(p, a->values, a->width, args.accumulate);
    if (a->position_bias && a->position_bias->requires_grad)
        args.position_bias_grad = pass_gradient(p, a->position_bias);
    if (a->relative_positions && a->relative_positions->trainable)
        args.relative_positions_grad = reachable_rows(a, a->relative_positions->gradient);
    LAUNCH(p, attention_grad, &args);
}

Tensor *op_attention(Pass *p, const Attention *attention)
{
    const Tensor *queries = attention->queries.tensor;
    const int width = attention->width;
    REQUIRE(width % attention->heads == 0);
    Tensor *output = pass_tensor(p, queries->value.rows, width, queries->value.type, queries->layout);
    output->requires_grad =
        queries->requires_grad || attention->keys.tensor->requires_grad || attention->values.tensor->requires_grad;
    AttentionArgs args = {
        .queries = values_of(attention->queries, width),
        .keys = values_of(attention->keys, width),
        .values = values_of(attention->values, width),
        .output = output->value,
        .heads = attention->heads,
        .scale = attention->scale,
        .ranges = attention->ranges,
        .dropout = pass_dropout(p, attention->dropout, attention->site, queries->layout),
        .weights = attention->weights,
    };
    if (attention->position_bias) {
        args.position_bias = attention->position_bias->value;
        REQUIRE(args.position_bias.rows == 2 * args.ranges.max_keys - 1 && args.position_bias.columns == args.heads);
        output->requires_grad |= attention->position_bias->requires_grad;
    }
    if (attention->relative_positions) {
        REQUIRE(!attention->position_bias && attention->relative_positions->columns == width / args.heads);
        args.relative_positions = reachable_rows(attention, attention->relative_positions->values);
        output->requires_grad |= parameter_learns(p, attention->relative_positions);
    }
    if (args.ranges.key_rows) {
        REQUIRE(!p->training);
        LAUNCH(p, cached_attention, &args);
    } else {
        LAUNCH(p, attention, &args);
        pass_record(p, attention_backward, output, &(AttentionRecord){*attention, args, output},
                    sizeof(AttentionRecord));
    }
    return output;
}
