/* Each op's derivative against finite differences. A graph starts from embeddings, so that the gradient of its input is
 * a parameter's too, and ends in the loss. Dropout is on throughout. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/models/network/gradient_check.h"
#include "tests/models/network/meter.h"
#include "tests/support/support.h"

#include <stdlib.h>

enum { ROWS = 7, WIDTH = 6, WORDS = 5, MOST_FOLD = 4 };
static const float rate = 0.25F;

typedef struct Toy {
    Parameters set;
    Parameter *tables[2];
    Projection widen[MOST_FOLD + 1]; /* to that many times the width */
    Projection halve, output;
    Norm norm;
    Layout layout;
    Pass *p;
    Totals *totals;
} Toy;

typedef Tensor *Graph(Toy *toy, Tensor *x, Tensor *y);

static const int32_t *indices(Toy *toy, const int32_t values[ROWS])
{
    return pass_upload(toy->p, values, ROWS, sizeof *values);
}

static Tensor *project(Toy *toy, Tensor *x, int fold, Epilogue epilogue)
{
    return op_linear(toy->p, &toy->widen[fold], x, epilogue);
}

/* Makes the loss depend on both. */
static Tensor *both(Toy *toy, Tensor *a, Tensor *b)
{
    return op_linear(toy->p, &toy->halve, op_join(toy->p, a, b), (Epilogue){0});
}

static Tensor *embed_with_positions(Toy *toy, Tensor *x, Tensor *y)
{
    (void)y;
    Matrix positions = pass_matrix(toy->p, ROWS, WIDTH, TYPE_F32);
    float values[ROWS * WIDTH];
    for (int i = 0; i < ROWS * WIDTH; i++)
        values[i] = (float)(i % 5) / 4;
    LAUNCH(toy->p, upload, positions.data, values, sizeof values);
    Tokens tokens = {indices(toy, (int32_t[ROWS]){4, 4, 0, 1, 4, 2, 0}), &toy->layout};
    return both(toy, op_embed(toy->p, toy->tables[0], tokens, 1.5F, positions, rate), x);
}

static Tensor *norm_of_shared_input(Toy *toy, Tensor *x, Tensor *y)
{
    Tensor *first = op_norm(toy->p, &toy->norm, x, toy->p->precision),
           *second = op_norm(toy->p, &toy->norm, y, toy->p->precision);
    return both(toy, both(toy, first, second), x);
}

static Tensor *linear_activations(Toy *toy, Tensor *x, Tensor *y)
{
    for (Activation activation = ACT_NONE; activation <= ACT_TANH; activation++) {
        x = project(toy, x, 1, (Epilogue){activation, rate, .narrow = true});
        y = project(toy, y, 1, (Epilogue){activation});
    }
    return both(toy, x, y);
}

static Tensor *linear_residuals(Toy *toy, Tensor *x, Tensor *y)
{
    Tensor *own = project(toy, x, 1, (Epilogue){.dropout = rate, .residual = x});
    Tensor *other = project(toy, own, 1, (Epilogue){ACT_GELU, rate, .residual = y});
    Tensor *plain = project(toy, y, 1, (Epilogue){.residual = other});
    return both(toy, plain, own);
}

static Tensor *attend(Toy *toy, Columns queries, Columns keys, Columns values, bool causal)
{
    const AttentionSegment segments[] = {{0, 4, 0, causal ? 4 : 2}, {4, 3, causal ? 4 : 2, causal ? 3 : 5}};
    AttentionRanges ranges = {pass_upload(toy->p, segments, 2, sizeof *segments), 2, 5, causal};
    return op_attention(toy->p,
                        &(Attention){queries, keys, values, WIDTH, 2, 0.8F, ranges, .dropout = rate, .site = 99});
}

static Tensor *self_attention(Toy *toy, Tensor *x, Tensor *y)
{
    Tensor *all = project(toy, x, 3, (Epilogue){.narrow = true});
    return both(toy, attend(toy, (Columns){all, 2 * WIDTH}, (Columns){all, 0}, (Columns){all, WIDTH}, true), y);
}

/* The second attention overwrites the memory's gradient, and the first adds to it. */
static Tensor *attention_to_shared_memory(Toy *toy, Tensor *x, Tensor *y)
{
    Tensor *memory = project(toy, y, 2, (Epilogue){.narrow = true});
    x = attend(toy, (Columns){x, 0}, (Columns){memory, 0}, (Columns){memory, WIDTH}, false);
    return attend(toy, (Columns){x, 0}, (Columns){memory, 0}, (Columns){memory, WIDTH}, false);
}

static Tensor *attention_to_keys_as_values(Toy *toy, Tensor *x, Tensor *y)
{
    x = attend(toy, (Columns){x, 0}, (Columns){y, 0}, (Columns){y, 0}, false);
    return attend(toy, (Columns){x, 0}, (Columns){x, 0}, (Columns){x, 0}, true);
}

static Tensor *attention_with_spare_columns(Toy *toy, Tensor *x, Tensor *y)
{
    Tensor *wide = project(toy, y, 4, (Epilogue){0});
    return attend(toy, (Columns){x, 0}, (Columns){wide, 1}, (Columns){wide, 2 * WIDTH}, false);
}

/* The last cell leads nowhere, and the first is read twice. */
static Tensor *lstm_steps(Toy *toy, Tensor *x, Tensor *y)
{
    LstmState first = op_lstm(toy->p, project(toy, x, 4, (Epilogue){0}), y);
    LstmState second = op_lstm(toy->p, project(toy, first.hidden, 4, (Epilogue){0}), first.cell);
    return both(toy, second.hidden, first.cell);
}

static Tensor *dropout_and_gather(Toy *toy, Tensor *x, Tensor *y)
{
    Tensor *shuffled = op_gather(toy->p, x, indices(toy, (int32_t[ROWS]){3, 0, 6, 2, 5, 1, 4}), ROWS, &toy->layout);
    return both(toy, op_dropout(toy->p, shuffled, rate, 98), both(toy, x, op_dropout(toy->p, y, 0, 97)));
}

static Tensor *slice_and_stack(Toy *toy, Tensor *x, Tensor *y)
{
    Pass *p = toy->p;
    Tensor *overlap = op_slice(p, x, 2, 2, NULL);
    Tensor *parts[] = {op_slice(p, x, 3, 1, NULL), overlap, op_zeros(p, 1, WIDTH, NULL), overlap,
                       op_gather(p, y, indices(toy, (int32_t[ROWS]){5}), 1, NULL)};
    Tensor *stack = op_stack(p, parts, COUNT_OF(parts), &toy->layout);
    return op_stack(p, (Tensor *[]){op_slice(p, stack, 0, ROWS, &toy->layout)}, 1, &toy->layout);
}

static Tensor *unused_branch(Toy *toy, Tensor *x, Tensor *y)
{
    project(toy, op_norm(toy->p, &toy->norm, y, toy->p->precision), 2, (Epilogue){ACT_TANH});
    return both(toy, x, x);
}

/* The loss is taken twice from one tensor. */
static Tensor *second_loss(Toy *toy, Tensor *x, Tensor *y)
{
    Tensor *hidden = both(toy, x, y);
    op_cross_entropy(toy->p, &toy->output, hidden, (Targets){indices(toy, (int32_t[ROWS]){1, 1, 2, 2, 3, 3, 4}), 0, -1},
                     toy->totals);
    return hidden;
}

typedef struct Case {
    const char *name;
    Graph *graph;
    int reached; /* parameters that get a gradient */
    Toy *toy;
} Case;

static void run_graph(Pass *p, const void *context, Totals *totals)
{
    const Case *c = context;
    Toy *toy = c->toy;
    toy->p = p;
    toy->totals = totals;
    const int32_t *counting = indices(toy, (int32_t[ROWS]){0, 1, 2, 3, 4, 5, 6});
    toy->layout = (Layout){.rows = ROWS, .positions = counting, .row_keys = (const uint32_t *)counting};
    Tokens tokens = {indices(toy, (int32_t[ROWS]){0, 1, 2, 3, 4, 1, 3}), &toy->layout};
    Tensor *x = op_embed(p, toy->tables[0], tokens, 1, (Matrix){0}, 0);
    Tensor *y = op_embed(p, toy->tables[1], (Tokens){counting, &toy->layout}, 1, (Matrix){0}, 0);
    Tensor *hidden = c->graph(toy, x, y);
    op_cross_entropy(p, &toy->output, hidden, (Targets){indices(toy, (int32_t[ROWS]){2, 4, 0, 0, 3, 2, 4}), 0.1F, 1},
                     totals);
    pass_backward(p);
}

static Parameter *declare(Toy *toy, const char *name, int rows, int columns, int use)
{
    Parameter *parameter = parameters_add(&toy->set, rows, columns, use);
    parameters_name(&toy->set, parameter, 0, 1, 2, (Initial){0}, "%s [%d, %d]", name, rows, columns);
    return parameter;
}

static bool draw_values(void *context, const TensorInfo *tensor, float *values, Error *err)
{
    (void)err;
    Random random = {tensor - ((Parameters *)context)->tensors};
    for (size_t i = 0; i < tensor_info_size(tensor); i++)
        values[i] = 1.6F * random_unit(&random) - 0.8F;
    return true;
}

/* The output layer is tied to the first table. */
static void toy_create(Toy *toy, Device *device, DataType precision)
{
    *toy = (Toy){.norm.epsilon = 1e-3F};
    toy->output.weight = toy->tables[0] = declare(toy, "x", WORDS, WIDTH, USE_VALUES | USE_WEIGHTS);
    toy->output.bias = declare(toy, "the output bias", WORDS, 1, USE_VALUES);
    toy->tables[1] = declare(toy, "y", ROWS, WIDTH, USE_VALUES);
    for (int fold = 1; fold <= MOST_FOLD; fold++) {
        toy->widen[fold].weight = declare(toy, "the weight", fold * WIDTH, WIDTH, USE_WEIGHTS);
        toy->widen[fold].bias = declare(toy, "the bias", fold * WIDTH, 1, USE_VALUES);
    }
    toy->halve.weight = declare(toy, "the weight", WIDTH, 2 * WIDTH, USE_WEIGHTS);
    toy->norm.gain = declare(toy, "the norm's gain", WIDTH, 1, USE_VALUES);
    toy->norm.bias = declare(toy, "the norm's bias", WIDTH, 1, USE_VALUES);
    Error err;
    parameters_set_type(&toy->set, precision);
    expect_ok(parameters_allocate(&toy->set, device, &err) && parameters_load(&toy->set, draw_values, &toy->set, &err),
              &err);
}

static void test_graph(void **state)
{
    Device *device = meter_open();
    Toy exact, fast;
    toy_create(&exact, device, TYPE_F32);
    toy_create(&fast, device, device->training_type);
    Case *c = *state;
    float *expected, *actual;

    c->toy = &exact;
    const Objective objective = {c->name, &exact.set, TYPE_F32, run_graph, c};
    assert_int_equal(check_gradient(&objective, 200), c->reached);
    double loss = objective_evaluate(&objective, &expected);

    c->toy = &fast;
    expect_near(objective_evaluate(&(Objective){c->name, &fast.set, device->training_type, run_graph, c}, &actual),
                loss, 0.01 * loss);
    expect_near(relative_distance(actual, expected, exact.set.block_size), 0, 0.03);

    free(expected);
    free(actual);
    parameters_free(&exact.set);
    parameters_free(&fast.set);
    meter_close(device);
}

#define GRAPH(graph, reached)                                                                                          \
    {                                                                                                                  \
#graph, test_graph, NULL, NULL, &(Case)                                                                        \
        {                                                                                                              \
#graph, graph, reached                                                                                     \
        }                                                                                                              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH(embed_with_positions, 3),
        GRAPH(norm_of_shared_input, 6),
        GRAPH(linear_activations, 6),
        GRAPH(linear_residuals, 6),
        GRAPH(self_attention, 6),
        GRAPH(attention_to_shared_memory, 5),
        GRAPH(attention_to_keys_as_values, 3),
        GRAPH(attention_with_spare_columns, 5),
        GRAPH(lstm_steps, 6),
        GRAPH(dropout_and_gather, 4),
        GRAPH(slice_and_stack, 3),
        GRAPH(unused_branch, 3),
        GRAPH(second_loss, 4),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
