/* The ops that models are written in. Each runs at once and, in training, leaves its derivative on the tape. */
#pragma once

#include "core/compute/pass.h"

/* A learned matrix, or with one column a vector. */
typedef struct Parameter {
    int index; /* in its model; ops use it to key their dropout */
    int rows, columns;
    float *values;    /* device; NULL where only the weights are kept */
    float *gradient;  /* device; NULL unless it is trainable */
    Weights weights;  /* the values prepared for multiplying, in the parameter's own type */
    bool quantizable; /* it is int8 in an int8 model; otherwise it stays float32 */
    bool trainable;
    bool averaged; /* it has a moving average from earlier training, which it keeps even if it is frozen */
} Parameter;

/* Whether the parameter, which may be NULL, gets a gradient. An op calls it before it records its derivative. */
static inline bool parameter_learns(Pass *p, const Parameter *parameter)
{
    if (!parameter || !parameter->trainable)
        return false;
    pass_will_add_to(p, parameter->gradient, (size_t)parameter->rows * parameter->columns);
    return true;
}

typedef struct Projection {
    Parameter *weight, *bias;          /* the bias is optional */
    struct DeferredGradient *deferred; /* op_repeat's */
} Projection;

static inline const float *projection_bias(const Projection *projection)
{
    return projection->bias ? projection->bias->values : NULL;
}

typedef struct Norm {
    Parameter *gain, *bias; /* without a bias it is RMS normalisation */
    float epsilon;
} Norm;

typedef struct Tokens {
    const int32_t *ids; /* device */
    const Layout *layout;
} Tokens;

/* dropout(table[id] * scale + position_table[position]), in float32. The position table may be absent. */
Tensor *op_embed(Pass *p, Parameter *table, Tokens tokens, float scale, Matrix position_table, float dropout);

/* The rows of a table, by a device index that may repeat them. */
Tensor *op_lookup(Pass *p, Parameter *table, const int32_t *ids, int count);

/* Element by element. The tensors have one shape and type. */
Tensor *op_multiply(Pass *p, Tensor *left, Tensor *right);
Tensor *op_add(Pass *p, Tensor *left, Tensor *right);

/* Layer normalisation. `type` is the result's: the pass's precision is enough for one that is only multiplied. */
Tensor *op_norm(Pass *p, const Norm *norm, Tensor *x, DataType type);

typedef struct Epilogue {
    Activation activation;
    float dropout;
    Tensor *residual; /* not together with ReLU, whose derivative reads the result */
    bool narrow;      /* the result has the pass's precision rather than float32 */
} Epilogue;

/* dropout(activation(x * weight' + bias)) + residual. The projection lasts as long as the pass. */
Tensor *op_linear(Pass *p, const Projection *projection, Tensor *x, Epilogue epilogue);

/* The projection for a recurrence to apply at each of its steps, which have `rows` rows in all and all lead to the
 * loss. A step has too few rows to pay for a pass over the weight's gradient, so that is taken once, for them all. */
Projection op_repeat(Pass *p, Projection projection, int rows);

/* The columns of a tensor from `first` on, as many as the op needs. */
typedef struct Columns {
    Tensor *tensor;
    int first;
} Columns;

typedef struct Attention {
    Columns queries, keys, values;
    int width, heads;
    float scale;
    AttentionRanges ranges;
    Tensor *position_bias;         /* optional: as in AttentionArgs */
    Parameter *relative_positions; /* likewise */
    float dropout;
    int site;       /* keys the dropout */
    Matrix weights; /* optional, with key_rows: as in AttentionArgs */
} Attention;

/* [queries, width], of the queries' type. Where queries, keys and values have no columns in common or to spare, the
 * ranges must cover all their rows. */
Tensor *op_attention(Pass *p, const Attention *attention);

typedef struct LstmState {
    Tensor *hidden, *cell;
} LstmState;

/* One step from gates before their activations, [rows, 4 * width], which no other op reads. Gradients flow back only
 * if the hidden state leads to the loss. */
LstmState op_lstm(Pass *p, Tensor *gates, Tensor *previous_cell);

Tensor *op_zeros(Pass *p, int rows, int columns, const Layout *layout);
Tensor *op_dropout(Pass *p, Tensor *x, float rate, int site);
Tensor *op_scale(Pass *p, Tensor *x, float factor);
/* Rows of x, none of them twice, by a device index. */
Tensor *op_gather(Pass *p, Tensor *x, const int32_t *rows, int count, const Layout *layout);
/* Consecutive rows of x; x itself if that is all of them. */
Tensor *op_slice(Pass *p, Tensor *x, int first, int count, const Layout *layout);
/* One part under the other; the only part itself if there is one. */
Tensor *op_stack(Pass *p, Tensor *const *parts, int count, const Layout *layout);
/* Side by side, in float32. */
Tensor *op_join(Pass *p, Tensor *left, Tensor *right);
/* Writes columns into rows of a cache. It has no derivative. */
void op_store(Pass *p, Tensor *cache, const int32_t *rows, Columns from);

typedef struct Targets {
    const int32_t *ids; /* device, one for each row */
    float smoothing;
    int pad_id;
    float consistency; /* as in LossArgs: above 0, there is one id for each two rows */
} Targets;

/* The output layer and its loss, added to `totals` on the device. It works through the rows in slices, so that only a
 * slice's logits exist at a time; in training it takes each slice's gradients at once, which starts the backward pass.
 */
void op_cross_entropy(Pass *p, const Projection *output, Tensor *x, Targets targets, Totals *totals);
