/* Each kernel, used as the ops use it. Outputs start out random, so what a kernel should add to, or leave alone, is
 * checked too. A statement draws random numbers at most once, or the order of the draws would be the compiler's. */
#include "models/check/case.h"

#include "core/base/memory.h"

#include <math.h>

#define RUN(kernel, ...) LAUNCH(&t->pass, kernel, __VA_ARGS__)

enum { SEARCH_ROWS = 3, BEST = 5 }; /* the rows of whatever is as wide as a vocabulary, and the words chosen in each */

static Matrix rows_of(CaseRun *t, int columns, DataType type)
{
    return case_matrix(t, t->shape.rows, columns, type, 1);
}

static Totals *new_totals(CaseRun *t)
{
    return pass_upload(&t->pass, &(Totals){.loss = 1, .correct = 1, .gradient_squares = 1}, 1, sizeof(Totals));
}

static void check_memory(CaseRun *t, int copies)
{
    const Matrix from = rows_of(t, t->shape.width, t->precision), to = rows_of(t, t->shape.width, t->precision);
    const Matrix middle = matrix_rows(to, 1, to.rows - 2);
    if (copies)
        RUN(copy, middle.data, from.data, matrix_bytes(middle));
    else
        RUN(zero, middle.data, matrix_bytes(middle));
    case_record(t, "the memory", to);
}

static bool is_feed_forward(Activation activation)
{
    return activation != ACT_NONE && activation != ACT_TANH;
}

static void check_linear(CaseRun *t, int activation)
{
    const Shape s = t->shape;
    LinearArgs args = {.weights = case_weights(t, s.outputs, s.width), .activation = activation};
    args.input = rows_of(t, s.width, activation == ACT_TANH ? TYPE_F32 : t->precision);
    args.output = rows_of(t, s.outputs, is_feed_forward(activation) ? t->precision : TYPE_F32);
    args.bias = case_vector(t, s.outputs, 1);
    args.dropout = case_dropout(t, s.rows);
    if (activation == ACT_NONE)
        args.residual = rows_of(t, s.outputs, TYPE_F32);
    else if (activation != ACT_RELU)
        args.preactivation = rows_of(t, s.outputs, args.output.type);
    RUN(linear, &args);
    case_record(t, "the output", args.output);
    if (args.preactivation.data)
        case_record(t, "the preactivation", args.preactivation);
}

/* With nothing else to do, a GPU leaves the bias and the residual to its BLAS. */
static void check_projection(CaseRun *t, int adds_residual)
{
    const Shape s = t->shape;
    LinearArgs args = {.weights = case_weights(t, s.outputs, s.width)};
    args.input = rows_of(t, s.width, t->precision);
    args.output = rows_of(t, s.outputs, TYPE_F32);
    args.bias = case_vector(t, s.outputs, 1);
    if (adds_residual)
        args.residual = rows_of(t, s.outputs, TYPE_F32);
    RUN(linear, &args);
    case_record(t, "the output", args.output);
}

static void check_transposed(CaseRun *t, int accumulates)
{
    const Shape s = t->shape;
    LinearArgs args = {.weights = case_weights(t, s.outputs, s.width), .transposed = true};
    args.input = rows_of(t, s.outputs, t->precision);
    args.output = rows_of(t, s.width, accumulates ? TYPE_F32 : t->precision);
    if (accumulates)
        args.residual = args.output;
    RUN(linear, &args);
    case_record(t, "the input's gradient", args.output);
}

static void check_activation_grad(CaseRun *t, int activation)
{
    const int columns = t->shape.outputs;
    const bool in_place = is_feed_forward(activation);
    ActivationGradArgs args = {.product_grad = rows_of(t, columns, t->precision), .activation = activation};
    args.output_grad = in_place ? args.product_grad : rows_of(t, columns, TYPE_F32);
    if (activation != ACT_NONE)
        args.saved = rows_of(t, columns, args.output_grad.type);
    if (activation != ACT_RELU) /* whose saved output would have to show the same mask */
        args.dropout = case_dropout(t, t->shape.rows);
    RUN(activation_grad, &args);
    case_record(t, "the product's gradient", args.product_grad);
}

static void check_weight_grad(CaseRun *t, int wide_input)
{
    const Shape s = t->shape;
    WeightGradArgs args = {.input = rows_of(t, s.width, wide_input ? TYPE_F32 : t->precision)};
    args.product_grad = rows_of(t, s.outputs, t->precision);
    args.weight_grad = case_vector(t, s.outputs * s.width, 1);
    args.bias_grad = case_vector(t, s.outputs, 1);
    RUN(weight_grad, &args);
    case_record(t, "the weights' gradient", matrix_dense(args.weight_grad, s.outputs, s.width, TYPE_F32));
    case_record_vector(t, "the bias's gradient", args.bias_grad, s.outputs);
}

/* A sum as long as a real batch's is shared among blocks, by a plan that was made for a rounder number of rows. */
static void check_long_weight_grad(CaseRun *t, int variant)
{
    (void)variant;
    t->shape.rows = t->shape.rows * 32 + 1;
    t->shape.width /= 3;
    check_weight_grad(t, false);
}

/* A device may treat a layer as wide as a vocabulary in a way of its own. */
static void shape_as_output_layer(CaseRun *t)
{
    t->shape.rows = SEARCH_ROWS;
    t->shape.width = MIN(t->shape.width, 48);
    t->shape.outputs = t->shape.vocab_size;
}

enum { FORWARD, TO_INPUT, TO_WEIGHTS };

static void check_output_layer(CaseRun *t, int direction)
{
    shape_as_output_layer(t);
    if (direction == FORWARD)
        check_linear(t, ACT_NONE);
    else if (direction == TO_INPUT)
        check_transposed(t, false);
    else
        check_weight_grad(t, false);
}

/* The table is small, so that most ids occur more than once. */
static void check_embed(CaseRun *t, int backward)
{
    enum { ENTRIES = 11 };
    const Shape s = t->shape;
    EmbedArgs args = {.rows = rows_of(t, s.width, TYPE_F32), .scale = 1.5F};
    args.table = matrix_dense(case_vector(t, ENTRIES * s.width, 1), ENTRIES, s.width, TYPE_F32);
    args.position_table = matrix_dense(case_vector(t, ENTRIES * s.width, 1), ENTRIES, s.width, TYPE_F32);
    args.ids = case_ids(t, s.rows, ENTRIES);
    args.positions = case_ids(t, s.rows, ENTRIES);
    args.dropout = case_dropout(t, s.rows);
    if (backward)
        RUN(embed_grad, &args);
    else
        RUN(embed, &args);
    case_record(t, backward ? "the table's gradient" : "the output", backward ? args.table : args.rows);
}

static void check_move(CaseRun *t, int scatters)
{
    const Shape s = t->shape;
    MoveArgs args = {.from = rows_of(t, s.width, scatters ? t->precision : TYPE_F32), .count = s.rows - 1};
    args.to = rows_of(t, s.width, scatters ? TYPE_F32 : t->precision);
    *(scatters ? &args.to_rows : &args.from_rows) = case_permutation(t, s.rows);
    if (scatters)
        args.accumulate = true;
    else
        args.dropout = case_dropout(t, s.rows);
    RUN(move, &args);
    case_record(t, "the output", args.to);
}

static void check_scale(CaseRun *t, int variant)
{
    (void)variant;
    MoveArgs args = {.from = rows_of(t, t->shape.width, t->precision), .count = t->shape.rows, .scale = 0.3F};
    args.to = rows_of(t, t->shape.width, t->precision);
    RUN(move, &args);
    case_record(t, "the output", args.to);
}

static void check_multiply(CaseRun *t, int accumulates)
{
    MultiplyArgs args = {.left = rows_of(t, t->shape.width, t->precision), .accumulate = accumulates};
    args.right = rows_of(t, t->shape.width, t->precision);
    args.output = rows_of(t, t->shape.width, t->precision);
    RUN(multiply, &args);
    case_record(t, "the output", args.output);
}

enum { ADDING = 1, RMS = 2 };

static NormArgs norm_args(CaseRun *t, bool rms)
{
    const int width = t->shape.width;
    NormArgs args = {.input = rows_of(t, width, TYPE_F32), .epsilon = 1e-2F};
    args.output = rows_of(t, width, t->precision);
    args.gain = case_vector(t, width, 1);
    args.bias = rms ? NULL : case_vector(t, width, 1);
    return args;
}

static void check_norm(CaseRun *t, int variant)
{
    const NormArgs args = norm_args(t, variant & RMS);
    RUN(norm, &args);
    case_record(t, "the output", args.output);
}

static void check_norm_grad(CaseRun *t, int variant)
{
    const int width = t->shape.width;
    NormGradArgs args = {norm_args(t, variant & RMS), .accumulate = variant & ADDING};
    args.input_grad = rows_of(t, width, TYPE_F32);
    args.gain_grad = case_vector(t, width, 1);
    args.bias_grad = args.forward.bias ? case_vector(t, width, 1) : NULL;
    RUN(norm_grad, &args);
    case_record(t, "the input's gradient", args.input_grad);
    case_record_vector(t, "the gain's gradient", args.gain_grad, width);
    if (args.bias_grad)
        case_record_vector(t, "the bias's gradient", args.bias_grad, width);
}

/* Three sentences: one long, one short and one of a single key. Unless causal, the long keys have the few queries. */
static AttentionArgs attention_args(CaseRun *t, int query_rows, DataType type, bool causal)
{
    const Shape s = t->shape;
    const int most = s.rows - 4;
    const AttentionSegment own[] = {{0, most, 0, most}, {most, 3, most, 3}, {most + 3, 1, most + 3, 1}};
    const AttentionSegment other[] = {{0, 2, 0, most}, {2, query_rows - 3, most, 3}, {query_rows - 1, 1, most + 3, 1}};
    AttentionArgs args = {.heads = s.heads, .scale = sqrtf((float)s.heads / (float)s.width)};
    args.ranges =
        (AttentionRanges){pass_upload(&t->pass, causal ? own : other, 1, sizeof own), COUNT_OF(own), most, causal};
    args.queries = case_matrix(t, query_rows, s.width, type, 4);
    args.keys = rows_of(t, s.width, type);
    args.values = rows_of(t, s.width, type);
    args.output = case_matrix(t, query_rows, s.width, type, 1);
    return args;
}

static void check_attention(CaseRun *t, int causal)
{
    AttentionArgs args = attention_args(t, t->shape.rows, t->precision, causal);
    args.dropout = case_dropout(t, t->shape.rows);
    RUN(attention, &args);
    case_record(t, "the output", args.output);
}

static void check_attention_grad(CaseRun *t, int causal)
{
    AttentionGradArgs args = {attention_args(t, t->shape.rows, t->precision, causal), .accumulate = !causal};
    args.forward.dropout = case_dropout(t, t->shape.rows);
    args.query_grad = case_matrix(t, t->shape.rows, t->shape.width, t->precision, 0.25F);
    args.key_grad = case_matrix(t, t->shape.rows, t->shape.width, t->precision, 0.25F);
    args.value_grad = case_matrix(t, t->shape.rows, t->shape.width, t->precision, 0.25F);
    RUN(attention_grad, &args);
    case_record(t, "the queries' gradient", args.query_grad);
    case_record(t, "the keys' gradient", args.key_grad);
    case_record(t, "the values' gradient", args.value_grad);
}

static void check_cached_attention(CaseRun *t, int gives_weights)
{
    enum { QUERIES = 7 };
    AttentionArgs args = attention_args(t, QUERIES, t->precision, false);
    args.ranges.key_rows = case_permutation(t, t->shape.rows);
    if (gives_weights)
        args.weights = case_matrix(t, QUERIES, args.heads * args.ranges.max_keys, TYPE_F32, 0.125F);
    RUN(cached_attention, &args);
    case_record(t, "the output", args.output);
    if (gives_weights)
        case_record(t, "the weights", args.weights);
}

static Matrix position_bias(CaseRun *t, const AttentionArgs *args)
{
    const int offsets = 2 * args->ranges.max_keys - 1;
    return matrix_dense(case_vector(t, offsets * args->heads, 1), offsets, args->heads, TYPE_F32);
}

/* The long sentence reaches past both ends of the table, and the short ones do not. */
static Matrix relative_positions(CaseRun *t, const AttentionArgs *args)
{
    enum { OFFSETS = 7 };
    const int size = args->queries.columns / args->heads;
    return matrix_dense(case_vector(t, OFFSETS * size, 1), OFFSETS, size, TYPE_F32);
}

enum { CACHED = 1, RELATIVE = 2 };

static void check_attention_positions(CaseRun *t, int variant)
{
    const bool cached = variant & CACHED;
    AttentionArgs args = attention_args(t, t->shape.rows, t->precision, !cached);
    args.ranges.causal = false;
    if (variant & RELATIVE)
        args.relative_positions = relative_positions(t, &args);
    else
        args.position_bias = position_bias(t, &args);
    if (cached) {
        args.ranges.key_rows = case_permutation(t, t->shape.rows);
        RUN(cached_attention, &args);
    } else {
        RUN(attention, &args);
    }
    case_record(t, "the output", args.output);
}

static void run_attention_grad(CaseRun *t, AttentionGradArgs *args)
{
    args->query_grad = rows_of(t, t->shape.width, t->precision);
    args->key_grad = rows_of(t, t->shape.width, t->precision);
    args->value_grad = rows_of(t, t->shape.width, t->precision);
    RUN(attention_grad, args);
}

static void check_position_bias_grad(CaseRun *t, int variant)
{
    (void)variant;
    AttentionGradArgs args = {attention_args(t, t->shape.rows, t->precision, true)};
    args.forward.position_bias = position_bias(t, &args.forward);
    args.position_bias_grad = position_bias(t, &args.forward);
    run_attention_grad(t, &args);
    case_record(t, "the position bias's gradient", args.position_bias_grad);
}

static void check_relative_positions_grad(CaseRun *t, int variant)
{
    (void)variant;
    AttentionGradArgs args = {attention_args(t, t->shape.rows, t->precision, true)};
    args.forward.ranges.causal = false;
    args.forward.dropout = case_dropout(t, t->shape.rows);
    args.forward.relative_positions = relative_positions(t, &args.forward);
    args.relative_positions_grad = relative_positions(t, &args.forward);
    run_attention_grad(t, &args);
    case_record(t, "the queries' gradient", args.query_grad);
    case_record(t, "the keys' gradient", args.key_grad);
    case_record(t, "the relative positions' gradient", args.relative_positions_grad);
}

static LstmArgs lstm_args(CaseRun *t)
{
    const int width = t->shape.width;
    LstmArgs args = {.gates = case_matrix(t, t->shape.rows, 4 * width, TYPE_F32, 4)};
    args.previous_cell = rows_of(t, width, TYPE_F32);
    args.cell = rows_of(t, width, TYPE_F32);
    args.hidden = rows_of(t, width, TYPE_F32);
    return args;
}

static void check_lstm(CaseRun *t, int backward)
{
    const LstmArgs args = lstm_args(t);
    if (backward) {
        const LstmArgs grad = lstm_args(t);
        RUN(lstm_grad, &(LstmGradArgs){args.gates, args.previous_cell, grad});
        case_record(t, "the gates' gradient", grad.gates);
        case_record(t, "the previous cell's gradient", grad.previous_cell);
        return;
    }
    RUN(lstm, &args);
    case_record(t, "the cell", args.cell);
    case_record(t, "the output", args.hidden);
}

enum { VALIDATION_LOSS, TRAINING_LOSS, CONSISTENCY_LOSS };

/* Validation gets three words, so that many of its rows are correct. */
static void check_loss(CaseRun *t, int variant)
{
    const bool trains = variant != VALIDATION_LOSS;
    const int rows = trains ? ROUND_UP(SEARCH_ROWS, 2) : t->shape.rows, vocab_size = trains ? t->shape.vocab_size : 3;
    LossArgs args = {.logits = case_matrix(t, rows, vocab_size, TYPE_F32, 4), .pad_id = -1, .totals = new_totals(t)};
    args.targets = case_ids(t, rows, vocab_size - trains);
    if (trains) {
        args.gradient = case_matrix(t, rows, vocab_size, t->precision, 1);
        args.smoothing = 0.5F;
        args.pad_id = vocab_size - 1;
        args.gradient_scale = 64;
        args.consistency = variant == CONSISTENCY_LOSS ? 2.5F : 0;
    }
    RUN(loss, &args);
    case_record_total(t, "the loss", &args.totals->loss);
    case_record_total(t, "the count of correct words", &args.totals->correct);
    if (trains)
        case_record(t, "the gradient", args.gradient);
}

static Choice new_choice(CaseRun *t, int best)
{
    Choice choice = {best, case_ids(t, SEARCH_ROWS * best, 1)};
    choice.log_probs = case_vector(t, SEARCH_ROWS * best, 1);
    choice.wanted = case_ids(t, SEARCH_ROWS, t->shape.vocab_size);
    choice.wanted_log_probs = case_vector(t, SEARCH_ROWS, 1);
    choice.excluded = t->shape.vocab_size / 3;
    return choice;
}

static void record_choice(CaseRun *t, Choice choice)
{
    case_record_ids(t, "the choice of words", choice.ids, SEARCH_ROWS * choice.best);
    case_record_vector(t, "the choice's scores", choice.log_probs, SEARCH_ROWS * choice.best);
    case_record_vector(t, "the wanted words' scores", choice.wanted_log_probs, SEARCH_ROWS);
}

/* These sums are exact in float32, in any order, so rounding cannot change the ranking. */
static void check_predict(CaseRun *t, int variant)
{
    (void)variant;
    shape_as_output_layer(t);
    PredictArgs args = {.choice = new_choice(t, BEST)};
    args.input = case_matrix(t, SEARCH_ROWS, t->shape.width, t->precision, 1);
    args.weights = case_weights(t, t->shape.vocab_size, t->shape.width);
    args.bias = case_vector(t, t->shape.vocab_size, 1);
    RUN(predict, &args);
    record_choice(t, args.choice);
}

static void check_mix(CaseRun *t, int probabilities)
{
    const Matrix mixture = case_matrix(t, SEARCH_ROWS, t->shape.vocab_size, TYPE_F32, 1);
    for (int member = 0; member < 2; member++) {
        const Matrix logits = case_matrix(t, SEARCH_ROWS, t->shape.vocab_size, TYPE_F32, 4);
        RUN(mix, &(MixArgs){logits, mixture, 0.5F, member == 0, probabilities});
    }
    case_record(t, "the mixture", mixture);
}

static void check_choose(CaseRun *t, int variant)
{
    (void)variant;
    ChooseArgs args = {.choice = new_choice(t, BEST)};
    args.log_probs = case_matrix(t, SEARCH_ROWS, t->shape.vocab_size, TYPE_F32, 4);
    RUN(choose, &args);
    record_choice(t, args.choice);
}

static void check_sampling(CaseRun *t, int by_count)
{
    const int vocab_size = t->shape.vocab_size;
    static const int32_t offsets[SEARCH_ROWS + 1] = {0, 20, 20, 21};
    ChooseArgs args = {.choice = new_choice(t, 1), .temperature = 0.25F};
    args.log_probs = matrix_dense(case_fractions(t, SEARCH_ROWS * vocab_size), SEARCH_ROWS, vocab_size, TYPE_F32);
    args.draws = case_fractions(t, SEARCH_ROWS);
    args.top_k = by_count ? 9 : 0;
    args.top_p = by_count ? 0 : 20.0F / (float)vocab_size; /* few words, so that no draw falls near a boundary */
    args.forbidden = case_ids(t, offsets[SEARCH_ROWS], vocab_size);
    args.forbidden_offsets = pass_upload(&t->pass, offsets, 1, sizeof offsets);
    RUN(choose, &args);
    record_choice(t, args.choice);
}

static void check_sum_squares(CaseRun *t, int variant)
{
    (void)variant;
    const int count = t->shape.rows * t->shape.width;
    Totals *totals = new_totals(t);
    const float *gradient = case_vector(t, count, 1);
    RUN(sum_squares, gradient, count, totals);
    case_record_total(t, "the sum", &totals->gradient_squares);
}

enum { SGD, ADAM, SKIPPED };

static void check_update(CaseRun *t, int variant)
{
    const int count = t->shape.rows * t->shape.width;
    const Totals totals = {.gradient_squares = variant == SKIPPED ? INFINITY : 16};
    UpdateArgs args = {count,         .gradient_scale = 0.5F, .max_norm = variant == SGD, .rate = 0.5F, .beta1 = 0.9,
                       .beta2 = 0.98, .epsilon = 1e-2,        .moment_steps = 3};
    args.totals = pass_upload(&t->pass, &totals, 1, sizeof totals);
    args.values = case_vector(t, count, 0.25F);
    args.gradient = case_vector(t, count, 1);
    if (variant != SGD) {
        args.first_moment = case_vector(t, count, 1);
        args.second_moment = case_fractions(t, count);
    }
    RUN(update, &args);
    case_record_vector(t, "the weights", args.values, count);
    case_record_vector(t, "the gradient", args.gradient, count);
    if (variant != SGD) {
        case_record_vector(t, "the first moment", args.first_moment, count);
        case_record_vector(t, "the second moment", args.second_moment, count);
    }
}

static void check_adafactor(CaseRun *t, int overflowed)
{
    const int rows = t->shape.rows, columns = t->shape.width;
    const Totals totals = {.gradient_squares = overflowed ? INFINITY : 16};
    AdafactorArgs args = {rows, columns, .gradient_scale = 0.5F, .max_norm = 1, .rate = 0.5F, .share = 0.75F};
    args.totals = pass_upload(&t->pass, &totals, 1, sizeof totals);
    args.values = case_vector(t, rows * columns, 0.25F);
    args.gradient = case_vector(t, rows * columns, 8);
    args.row_moments = case_fractions(t, rows);
    args.column_moments = case_fractions(t, columns);
    RUN(adafactor, &args);
    case_record_vector(t, "the weights", args.values, rows * columns);
    case_record_vector(t, "the gradient", args.gradient, rows * columns);
    case_record_vector(t, "the rows' moments", args.row_moments, rows);
    case_record_vector(t, "the columns' moments", args.column_moments, columns);
}

/* A batch of two tall matrices, and a wide one. */
static void check_muon(CaseRun *t, int overflowed)
{
    enum { LONG = 40, SHORT = 24, SIZE = LONG * SHORT, COUNT = 3 * SIZE };
    const MuonMatrix matrices[] = {{0, LONG, SHORT}, {2 * (size_t)SIZE, LONG, SHORT}, {SIZE, SHORT, LONG}};
    const Totals totals = {.gradient_squares = overflowed ? INFINITY : 16};
    UpdateArgs update = {COUNT, .gradient_scale = 0.5F, .max_norm = 1, .rate = 0.125F, .beta2 = 0.98};
    update.totals = pass_upload(&t->pass, &totals, 1, sizeof totals);
    update.values = case_vector(t, COUNT, 0.25F);
    update.gradient = case_vector(t, COUNT, 8);
    update.first_moment = case_vector(t, COUNT, 1);
    update.second_moment = case_fractions(t, COUNT);
    RUN(muon,
        &(MuonArgs){update, matrices, COUNT_OF(matrices), t->precision == TYPE_BF16 ? TYPE_BF16 : TYPE_F32, 0.5F});
    t->tolerance_scale = t->precision == TYPE_BF16; /* the weights are float32, but come from products in bf16 */
    case_record_vector(t, "the weights", update.values, COUNT);
    case_record_vector(t, "the gradient", update.gradient, COUNT);
    case_record_vector(t, "the momentum", update.first_moment, COUNT);
    case_record_vector(t, "the second moment", update.second_moment, COUNT);
}

static void check_blend(CaseRun *t, int variant)
{
    (void)variant;
    const int count = t->shape.rows * t->shape.width;
    float *average = case_vector(t, count, 1);
    const float *values = case_vector(t, count, 1);
    RUN(blend, average, values, count, 0.3F);
    case_record_vector(t, "the average", average, count);
}

const Case kernel_cases[] = {
    {"zero", check_memory, false},
    {"copy", check_memory, true},
    {"move, gathering", check_move, false},
    {"move, scattering", check_move, true},
    {"move, scaling", check_scale},
    {"multiply", check_multiply, false},
    {"multiply, adding", check_multiply, true},
    {"linear, with a residual", check_linear, ACT_NONE},
    {"linear, ReLU", check_linear, ACT_RELU},
    {"linear, GELU", check_linear, ACT_GELU},
    {"linear, tanh GELU", check_linear, ACT_GELU_TANH},
    {"linear, SiLU", check_linear, ACT_SILU},
    {"linear, tanh", check_linear, ACT_TANH},
    {"linear, with a bias alone", check_projection, false},
    {"linear, with a residual and no dropout", check_projection, true},
    {"linear, transposed", check_transposed, false},
    {"linear, transposed and adding", check_transposed, true},
    {"linear, to a vocabulary", check_output_layer, FORWARD},
    {"linear, transposed from a vocabulary", check_output_layer, TO_INPUT},
    {"activation_grad", check_activation_grad, ACT_NONE},
    {"activation_grad, ReLU", check_activation_grad, ACT_RELU},
    {"activation_grad, GELU", check_activation_grad, ACT_GELU},
    {"activation_grad, tanh GELU", check_activation_grad, ACT_GELU_TANH},
    {"activation_grad, SiLU", check_activation_grad, ACT_SILU},
    {"activation_grad, tanh", check_activation_grad, ACT_TANH},
    {"weight_grad", check_weight_grad, false},
    {"weight_grad, float32 input", check_weight_grad, true},
    {"weight_grad, of a long batch", check_long_weight_grad},
    {"weight_grad, of a vocabulary", check_output_layer, TO_WEIGHTS},
    {"embed", check_embed, false},
    {"embed_grad", check_embed, true},
    {"norm", check_norm},
    {"norm, RMS", check_norm, RMS},
    {"norm_grad", check_norm_grad},
    {"norm_grad, adding", check_norm_grad, ADDING},
    {"norm_grad, RMS and adding", check_norm_grad, RMS | ADDING},
    {"attention", check_attention, false},
    {"attention, causal", check_attention, true},
    {"attention, with a position bias", check_attention_positions},
    {"attention, with relative positions", check_attention_positions, RELATIVE},
    {"attention_grad, adding", check_attention_grad, false},
    {"attention_grad, causal", check_attention_grad, true},
    {"attention_grad, with a position bias", check_position_bias_grad},
    {"attention_grad, with relative positions", check_relative_positions_grad},
    {"cached_attention", check_cached_attention, false},
    {"cached_attention, with weights", check_cached_attention, true},
    {"cached_attention, with a position bias", check_attention_positions, CACHED},
    {"cached_attention, with relative positions", check_attention_positions, CACHED | RELATIVE},
    {"lstm", check_lstm, false},
    {"lstm_grad", check_lstm, true},
    {"loss", check_loss, VALIDATION_LOSS},
    {"loss, with its gradient", check_loss, TRAINING_LOSS},
    {"loss, with consistency", check_loss, CONSISTENCY_LOSS},
    {"predict", check_predict},
    {"mix", check_mix, false},
    {"mix, of probabilities", check_mix, true},
    {"choose", check_choose},
    {"choose, sampling by top_p", check_sampling, false},
    {"choose, sampling by top_k", check_sampling, true},
    {"sum_squares", check_sum_squares},
    {"update, SGD", check_update, SGD},
    {"update, Adam", check_update, ADAM},
    {"update, after an overflow", check_update, SKIPPED},
    {"adafactor", check_adafactor, false},
    {"adafactor, after an overflow", check_adafactor, true},
    {"muon", check_muon, false},
    {"muon, after an overflow", check_muon, true},
    {"blend", check_blend},
    {0},
};
