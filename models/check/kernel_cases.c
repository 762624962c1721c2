/* Each kernel, used as the ops use it. Outputs start out random, so what a kernel should add to, or leave alone, is
 * checked too. A statement draws random numbers at most once, or the order of the draws would be the compiler's. */
#include "models/check/trial.h"

#include "core/base/memory.h"

#include <math.h>

#define RUN(kernel, ...) LAUNCH(&t->pass, kernel, __VA_ARGS__)

enum { SEARCH_ROWS = 3, BEST = 5 }; /* the rows of whatever is as wide as a vocabulary, and the words chosen in each */

static Matrix rows_of(Trial *t, int columns, DataType type)
{
    return trial_matrix(t, t->shape.rows, columns, type, 1);
}

static Totals *new_totals(Trial *t)
{
    return pass_upload(&t->pass, &(Totals){.loss = 1, .correct = 1, .gradient_squares = 1}, 1, sizeof(Totals));
}

static void try_memory(Trial *t, int copies)
{
    const Matrix from = rows_of(t, t->shape.width, t->narrow), to = rows_of(t, t->shape.width, t->narrow);
    const Matrix middle = matrix_rows(to, 1, to.rows - 2);
    if (copies)
        RUN(copy, middle.data, from.data, matrix_bytes(middle));
    else
        RUN(zero, middle.data, matrix_bytes(middle));
    trial_keep(t, "the memory", to);
}

static bool is_feed_forward(Activation activation)
{
    return activation != ACT_NONE && activation != ACT_TANH;
}

static void try_linear(Trial *t, int activation)
{
    const Shape s = t->shape;
    LinearArgs args = {.weights = trial_weights(t, s.outputs, s.width), .activation = activation};
    args.input = rows_of(t, s.width, activation == ACT_TANH ? TYPE_F32 : t->narrow);
    args.output = rows_of(t, s.outputs, is_feed_forward(activation) ? t->narrow : TYPE_F32);
    args.bias = trial_vector(t, s.outputs, 1);
    args.dropout = trial_dropout(t, s.rows);
    if (activation == ACT_NONE)
        args.residual = rows_of(t, s.outputs, TYPE_F32);
    else if (activation != ACT_RELU)
        args.preactivation = rows_of(t, s.outputs, args.output.type);
    RUN(linear, &args);
    trial_keep(t, "the output", args.output);
    if (args.preactivation.data)
        trial_keep(t, "the preactivation", args.preactivation);
}

/* With nothing else to do, a GPU leaves the bias and the residual to its BLAS. */
static void try_projection(Trial *t, int adds_residual)
{
    const Shape s = t->shape;
    LinearArgs args = {.weights = trial_weights(t, s.outputs, s.width)};
    args.input = rows_of(t, s.width, t->narrow);
    args.output = rows_of(t, s.outputs, TYPE_F32);
    args.bias = trial_vector(t, s.outputs, 1);
    if (adds_residual)
        args.residual = rows_of(t, s.outputs, TYPE_F32);
    RUN(linear, &args);
    trial_keep(t, "the output", args.output);
}

static void try_transposed(Trial *t, int accumulates)
{
    const Shape s = t->shape;
    LinearArgs args = {.weights = trial_weights(t, s.outputs, s.width), .transposed = true};
    args.input = rows_of(t, s.outputs, t->narrow);
    args.output = rows_of(t, s.width, accumulates ? TYPE_F32 : t->narrow);
    if (accumulates)
        args.residual = args.output;
    RUN(linear, &args);
    trial_keep(t, "the input's gradient", args.output);
}

static void try_activation_grad(Trial *t, int activation)
{
    const int columns = t->shape.outputs;
    const bool in_place = is_feed_forward(activation);
    ActivationGradArgs args = {.product_grad = rows_of(t, columns, t->narrow), .activation = activation};
    args.output_grad = in_place ? args.product_grad : rows_of(t, columns, TYPE_F32);
    if (activation != ACT_NONE)
        args.saved = rows_of(t, columns, args.output_grad.type);
    if (activation != ACT_RELU) /* whose saved output would have to show the same mask */
        args.dropout = trial_dropout(t, t->shape.rows);
    RUN(activation_grad, &args);
    trial_keep(t, "the product's gradient", args.product_grad);
}

static void try_weight_grad(Trial *t, int wide_input)
{
    const Shape s = t->shape;
    WeightGradArgs args = {.input = rows_of(t, s.width, wide_input ? TYPE_F32 : t->narrow)};
    args.product_grad = rows_of(t, s.outputs, t->narrow);
    args.weight_grad = trial_vector(t, s.outputs * s.width, 1);
    args.bias_grad = trial_vector(t, s.outputs, 1);
    RUN(weight_grad, &args);
    trial_keep(t, "the weights' gradient", matrix_dense(args.weight_grad, s.outputs, s.width, TYPE_F32));
    trial_keep_vector(t, "the bias's gradient", args.bias_grad, s.outputs);
}

/* A sum as long as a real batch's is shared among blocks, by a plan that was made for a rounder number of rows. */
static void try_long_weight_grad(Trial *t, int variant)
{
    (void)variant;
    t->shape.rows = t->shape.rows * 32 + 1;
    t->shape.width /= 3;
    try_weight_grad(t, false);
}

/* A device may treat a layer as wide as a vocabulary in a way of its own. */
static void shape_as_output_layer(Trial *t)
{
    t->shape.rows = SEARCH_ROWS;
    t->shape.width = MIN(t->shape.width, 48);
    t->shape.outputs = t->shape.words;
}

enum { FORWARD, TO_INPUT, TO_WEIGHTS };

static void try_output_layer(Trial *t, int direction)
{
    shape_as_output_layer(t);
    if (direction == FORWARD)
        try_linear(t, ACT_NONE);
    else if (direction == TO_INPUT)
        try_transposed(t, false);
    else
        try_weight_grad(t, false);
}

/* The table is small, so that most ids occur more than once. */
static void try_embed(Trial *t, int backward)
{
    enum { ENTRIES = 11 };
    const Shape s = t->shape;
    EmbedArgs args = {.rows = rows_of(t, s.width, TYPE_F32), .scale = 1.5F};
    args.table = matrix_dense(trial_vector(t, ENTRIES * s.width, 1), ENTRIES, s.width, TYPE_F32);
    args.position_table = matrix_dense(trial_vector(t, ENTRIES * s.width, 1), ENTRIES, s.width, TYPE_F32);
    args.ids = trial_ids(t, s.rows, ENTRIES);
    args.positions = trial_ids(t, s.rows, ENTRIES);
    args.dropout = trial_dropout(t, s.rows);
    if (backward)
        RUN(embed_grad, &args);
    else
        RUN(embed, &args);
    trial_keep(t, backward ? "the table's gradient" : "the output", backward ? args.table : args.rows);
}

static void try_move(Trial *t, int scatters)
{
    const Shape s = t->shape;
    MoveArgs args = {.from = rows_of(t, s.width, scatters ? t->narrow : TYPE_F32), .count = s.rows - 1};
    args.to = rows_of(t, s.width, scatters ? TYPE_F32 : t->narrow);
    *(scatters ? &args.to_rows : &args.from_rows) = trial_permutation(t, s.rows);
    if (scatters)
        args.accumulate = true;
    else
        args.dropout = trial_dropout(t, s.rows);
    RUN(move, &args);
    trial_keep(t, "the output", args.to);
}

static NormArgs norm_args(Trial *t)
{
    const int width = t->shape.width;
    NormArgs args = {.input = rows_of(t, width, TYPE_F32), .epsilon = 1e-2F};
    args.output = rows_of(t, width, t->narrow);
    args.gain = trial_vector(t, width, 1);
    args.bias = trial_vector(t, width, 1);
    return args;
}

static void try_norm(Trial *t, int variant)
{
    (void)variant;
    const NormArgs args = norm_args(t);
    RUN(norm, &args);
    trial_keep(t, "the output", args.output);
}

static void try_norm_grad(Trial *t, int accumulates)
{
    const int width = t->shape.width;
    NormGradArgs args = {norm_args(t), .accumulate = accumulates};
    args.input_grad = rows_of(t, width, TYPE_F32);
    args.gain_grad = trial_vector(t, width, 1);
    args.bias_grad = trial_vector(t, width, 1);
    RUN(norm_grad, &args);
    trial_keep(t, "the input's gradient", args.input_grad);
    trial_keep_vector(t, "the gain's gradient", args.gain_grad, width);
    trial_keep_vector(t, "the bias's gradient", args.bias_grad, width);
}

/* Three sentences: one long, one short and one of a single key. Unless causal, the long keys have the few queries. */
static AttentionArgs attention_args(Trial *t, int query_rows, DataType type, bool causal)
{
    const Shape s = t->shape;
    const int most = s.rows - 4;
    const AttentionSegment own[] = {{0, most, 0, most}, {most, 3, most, 3}, {most + 3, 1, most + 3, 1}};
    const AttentionSegment other[] = {{0, 2, 0, most}, {2, query_rows - 3, most, 3}, {query_rows - 1, 1, most + 3, 1}};
    AttentionArgs args = {.heads = s.heads, .scale = sqrtf((float)s.heads / (float)s.width)};
    args.ranges =
        (AttentionRanges){pass_upload(&t->pass, causal ? own : other, 1, sizeof own), COUNT_OF(own), most, causal};
    args.queries = trial_matrix(t, query_rows, s.width, type, 4);
    args.keys = rows_of(t, s.width, type);
    args.values = rows_of(t, s.width, type);
    args.output = trial_matrix(t, query_rows, s.width, type, 1);
    return args;
}

static void try_attention(Trial *t, int causal)
{
    AttentionArgs args = attention_args(t, t->shape.rows, t->narrow, causal);
    args.dropout = trial_dropout(t, t->shape.rows);
    RUN(attention, &args);
    trial_keep(t, "the output", args.output);
}

static void try_attention_grad(Trial *t, int causal)
{
    AttentionGradArgs args = {attention_args(t, t->shape.rows, t->narrow, causal), .accumulate = !causal};
    args.forward.dropout = trial_dropout(t, t->shape.rows);
    args.query_grad = trial_matrix(t, t->shape.rows, t->shape.width, t->narrow, 0.25F);
    args.key_grad = trial_matrix(t, t->shape.rows, t->shape.width, t->narrow, 0.25F);
    args.value_grad = trial_matrix(t, t->shape.rows, t->shape.width, t->narrow, 0.25F);
    RUN(attention_grad, &args);
    trial_keep(t, "the queries' gradient", args.query_grad);
    trial_keep(t, "the keys' gradient", args.key_grad);
    trial_keep(t, "the values' gradient", args.value_grad);
}

static void try_cached_attention(Trial *t, int gives_weights)
{
    enum { QUERIES = 7 };
    AttentionArgs args = attention_args(t, QUERIES, t->narrow, false);
    args.ranges.key_rows = trial_permutation(t, t->shape.rows);
    if (gives_weights)
        args.weights = trial_matrix(t, QUERIES, args.heads * args.ranges.max_keys, TYPE_F32, 0.125F);
    RUN(cached_attention, &args);
    trial_keep(t, "the output", args.output);
    if (gives_weights)
        trial_keep(t, "the weights", args.weights);
}

static LstmArgs lstm_args(Trial *t)
{
    const int width = t->shape.width;
    LstmArgs args = {.gates = trial_matrix(t, t->shape.rows, 4 * width, TYPE_F32, 4)};
    args.previous_cell = rows_of(t, width, TYPE_F32);
    args.cell = rows_of(t, width, TYPE_F32);
    args.hidden = rows_of(t, width, TYPE_F32);
    return args;
}

static void try_lstm(Trial *t, int backward)
{
    const LstmArgs args = lstm_args(t);
    if (backward) {
        const LstmArgs grad = lstm_args(t);
        RUN(lstm_grad, &(LstmGradArgs){args.gates, args.previous_cell, grad});
        trial_keep(t, "the gates' gradient", grad.gates);
        trial_keep(t, "the previous cell's gradient", grad.previous_cell);
        return;
    }
    RUN(lstm, &args);
    trial_keep(t, "the cell", args.cell);
    trial_keep(t, "the output", args.hidden);
}

/* Validation gets three words, so that many of its rows are correct. */
static void try_loss(Trial *t, int trains)
{
    const int rows = trains ? SEARCH_ROWS : t->shape.rows, words = trains ? t->shape.words : 3;
    LossArgs args = {.logits = trial_matrix(t, rows, words, TYPE_F32, 4), .pad_id = -1, .totals = new_totals(t)};
    args.targets = trial_ids(t, rows, words - trains);
    if (trains) {
        args.gradient = trial_matrix(t, rows, words, t->narrow, 1);
        args.smoothing = 0.5F;
        args.pad_id = words - 1;
        args.gradient_scale = 64;
    }
    RUN(loss, &args);
    trial_keep_total(t, "the loss", &args.totals->loss);
    trial_keep_total(t, "the count of correct words", &args.totals->correct);
    if (trains)
        trial_keep(t, "the gradient", args.gradient);
}

static Choice new_choice(Trial *t, int best)
{
    Choice choice = {best, trial_ids(t, SEARCH_ROWS * best, 1)};
    choice.log_probs = trial_vector(t, SEARCH_ROWS * best, 1);
    choice.wanted = trial_ids(t, SEARCH_ROWS, t->shape.words);
    choice.wanted_log_probs = trial_vector(t, SEARCH_ROWS, 1);
    return choice;
}

static void keep_choice(Trial *t, Choice choice)
{
    trial_keep_ids(t, "the choice of words", choice.ids, SEARCH_ROWS * choice.best);
    trial_keep_vector(t, "the choice's scores", choice.log_probs, SEARCH_ROWS * choice.best);
    trial_keep_vector(t, "the wanted words' scores", choice.wanted_log_probs, SEARCH_ROWS);
}

/* These sums are exact in float32, in any order, so rounding cannot change the ranking. */
static void try_predict(Trial *t, int variant)
{
    (void)variant;
    shape_as_output_layer(t);
    PredictArgs args = {.choice = new_choice(t, BEST)};
    args.input = trial_matrix(t, SEARCH_ROWS, t->shape.width, t->narrow, 1);
    args.weights = trial_weights(t, t->shape.words, t->shape.width);
    args.bias = trial_vector(t, t->shape.words, 1);
    RUN(predict, &args);
    keep_choice(t, args.choice);
}

static void try_mix(Trial *t, int probabilities)
{
    const Matrix mixture = trial_matrix(t, SEARCH_ROWS, t->shape.words, TYPE_F32, 1);
    for (int member = 0; member < 2; member++) {
        const Matrix logits = trial_matrix(t, SEARCH_ROWS, t->shape.words, TYPE_F32, 4);
        RUN(mix, &(MixArgs){logits, mixture, 0.5F, member == 0, probabilities});
    }
    trial_keep(t, "the mixture", mixture);
}

static void try_choose(Trial *t, int variant)
{
    (void)variant;
    ChooseArgs args = {.choice = new_choice(t, BEST)};
    args.log_probs = trial_matrix(t, SEARCH_ROWS, t->shape.words, TYPE_F32, 4);
    RUN(choose, &args);
    keep_choice(t, args.choice);
}

static void try_sampling(Trial *t, int by_count)
{
    const int words = t->shape.words;
    static const int32_t offsets[SEARCH_ROWS + 1] = {0, 20, 20, 21};
    ChooseArgs args = {.choice = new_choice(t, 1), .temperature = 0.25F};
    args.log_probs = matrix_dense(trial_fractions(t, SEARCH_ROWS * words), SEARCH_ROWS, words, TYPE_F32);
    args.draws = trial_fractions(t, SEARCH_ROWS);
    args.top_k = by_count ? 9 : 0;
    args.top_p = by_count ? 0 : 20.0F / (float)words; /* few words, so that no draw falls near a boundary */
    args.forbidden = trial_ids(t, offsets[SEARCH_ROWS], words);
    args.forbidden_offsets = pass_upload(&t->pass, offsets, 1, sizeof offsets);
    RUN(choose, &args);
    keep_choice(t, args.choice);
}

static void try_sum_squares(Trial *t, int variant)
{
    (void)variant;
    const int count = t->shape.rows * t->shape.width;
    Totals *totals = new_totals(t);
    const float *gradient = trial_vector(t, count, 1);
    RUN(sum_squares, gradient, count, totals);
    trial_keep_total(t, "the sum", &totals->gradient_squares);
}

enum { SGD, ADAM, SKIPPED };

static void try_update(Trial *t, int variant)
{
    const int count = t->shape.rows * t->shape.width;
    const Totals totals = {.gradient_squares = variant == SKIPPED ? INFINITY : 16};
    UpdateArgs args = {count,         .gradient_scale = 0.5F, .max_norm = variant == SGD, .rate = 0.5F, .beta1 = 0.9,
                       .beta2 = 0.98, .epsilon = 1e-2,        .moment_steps = 3};
    args.totals = pass_upload(&t->pass, &totals, 1, sizeof totals);
    args.values = trial_vector(t, count, 0.25F);
    args.gradient = trial_vector(t, count, 1);
    if (variant != SGD) {
        args.first_moment = trial_vector(t, count, 1);
        args.second_moment = trial_fractions(t, count);
    }
    RUN(update, &args);
    trial_keep_vector(t, "the weights", args.values, count);
    trial_keep_vector(t, "the gradient", args.gradient, count);
    if (variant != SGD) {
        trial_keep_vector(t, "the first moment", args.first_moment, count);
        trial_keep_vector(t, "the second moment", args.second_moment, count);
    }
}

static void try_blend(Trial *t, int variant)
{
    (void)variant;
    const int count = t->shape.rows * t->shape.width;
    float *average = trial_vector(t, count, 1);
    const float *values = trial_vector(t, count, 1);
    RUN(blend, average, values, count, 0.3F);
    trial_keep_vector(t, "the average", average, count);
}

const Case kernel_cases[] = {
    {"zero", try_memory, false},
    {"copy", try_memory, true},
    {"move, gathering", try_move, false},
    {"move, scattering", try_move, true},
    {"linear, with a residual", try_linear, ACT_NONE},
    {"linear, ReLU", try_linear, ACT_RELU},
    {"linear, GELU", try_linear, ACT_GELU},
    {"linear, SiLU", try_linear, ACT_SILU},
    {"linear, tanh", try_linear, ACT_TANH},
    {"linear, with a bias alone", try_projection, false},
    {"linear, with a residual and no dropout", try_projection, true},
    {"linear, transposed", try_transposed, false},
    {"linear, transposed and adding", try_transposed, true},
    {"linear, to a vocabulary", try_output_layer, FORWARD},
    {"linear, transposed from a vocabulary", try_output_layer, TO_INPUT},
    {"activation_grad", try_activation_grad, ACT_NONE},
    {"activation_grad, ReLU", try_activation_grad, ACT_RELU},
    {"activation_grad, GELU", try_activation_grad, ACT_GELU},
    {"activation_grad, SiLU", try_activation_grad, ACT_SILU},
    {"activation_grad, tanh", try_activation_grad, ACT_TANH},
    {"weight_grad", try_weight_grad, false},
    {"weight_grad, float32 input", try_weight_grad, true},
    {"weight_grad, of a long batch", try_long_weight_grad},
    {"weight_grad, of a vocabulary", try_output_layer, TO_WEIGHTS},
    {"embed", try_embed, false},
    {"embed_grad", try_embed, true},
    {"norm", try_norm},
    {"norm_grad", try_norm_grad, false},
    {"norm_grad, adding", try_norm_grad, true},
    {"attention", try_attention, false},
    {"attention, causal", try_attention, true},
    {"attention_grad, adding", try_attention_grad, false},
    {"attention_grad, causal", try_attention_grad, true},
    {"cached_attention", try_cached_attention, false},
    {"cached_attention, with weights", try_cached_attention, true},
    {"lstm", try_lstm, false},
    {"lstm_grad", try_lstm, true},
    {"loss", try_loss, false},
    {"loss, with its gradient", try_loss, true},
    {"predict", try_predict},
    {"mix", try_mix, false},
    {"mix, of probabilities", try_mix, true},
    {"choose", try_choose},
    {"choose, sampling by top_p", try_sampling, false},
    {"choose, sampling by top_k", try_sampling, true},
    {"sum_squares", try_sum_squares},
    {"update, SGD", try_update, SGD},
    {"update, Adam", try_update, ADAM},
    {"update, after an overflow", try_update, SKIPPED},
    {"blend", try_blend},
    {0},
};
