/* OpenNMT-py's default model: stacked LSTMs with Luong's global attention.
 * The carry is each layer's hidden state and cell in turn, and then, with input feeding, the last output. */
#include "models/network/layers.h"
#include "models/network/time_major.h"

#include <math.h>
#include <stdio.h>

enum { FORWARD, BACKWARD, DIRECTIONS };

typedef struct Cell {
    Projection input, recurrent;
} Cell;

typedef struct Decoder {
    Cell cells[MAX_LAYERS];
    Projection query, combine; /* dot attention has no query projection */
} Decoder;

typedef struct Lstm {
    Cell encoder[MAX_LAYERS][DIRECTIONS];
    Decoder decoder;
} Lstm;

static int directions_of(const Model *model)
{
    return model->spec.encoder_type == ENCODER_BRNN ? 2 : 1;
}

/* Its tensors are PREFIX.weight_ihSUFFIX and so on. */
static Cell declare_cell(Model *model, int inputs, int width, const char *prefix, const char *suffix)
{
    Parameters *set = &model->parameters;
    Cell cell;
    cell.input = declare_projection(model, inputs, 4 * width, true);
    cell.recurrent = declare_projection(model, width, 4 * width, true);
    Initial initial = {INITIAL_UNIFORM, 1 / sqrtf((float)width)};
    parameters_name(set, cell.input.weight, 0, 1, 2, initial, "%s.weight_ih%s", prefix, suffix);
    parameters_name(set, cell.recurrent.weight, 0, 1, 2, initial, "%s.weight_hh%s", prefix, suffix);
    parameters_name(set, cell.input.bias, 0, 1, 1, initial, "%s.bias_ih%s", prefix, suffix);
    parameters_name(set, cell.recurrent.bias, 0, 1, 1, initial, "%s.bias_hh%s", prefix, suffix);
    return cell;
}

static void declare(Model *model)
{
    const ModelSpec *spec = &model->spec;
    const int width = spec->hidden_size, layers = spec->layers[TARGET], directions = directions_of(model);
    Lstm *lstm = model->layers = arena_take(&model->parameters.host, sizeof *lstm);
    char name[48];

    declare_embeddings(model, SOURCE);
    for (int i = 0; i < layers; i++) {
        for (int direction = FORWARD; direction < directions; direction++) {
            snprintf(name, sizeof name, "_l%d%s", i, direction == BACKWARD ? "_reverse" : "");
            lstm->encoder[i][direction] =
                declare_cell(model, i ? width : spec->embedding_size[SOURCE], width / directions, "encoder.rnn", name);
        }
    }
    declare_embeddings(model, TARGET);
    for (int i = 0; i < layers; i++) {
        int inputs = i ? width : spec->embedding_size[TARGET] + (spec->input_feed ? width : 0);
        snprintf(name, sizeof name, spec->input_feed ? "decoder.rnn.layers.%d" : "_l%d", i);
        lstm->decoder.cells[i] = spec->input_feed ? declare_cell(model, inputs, width, name, "")
                                                  : declare_cell(model, inputs, width, "decoder.rnn", name);
    }
    if (spec->global_attention == ATTENTION_GENERAL)
        lstm->decoder.query = declare_linear(model, width, width, false, "decoder.attn", "linear_in");
    lstm->decoder.combine = declare_linear(model, 2 * width, width, false, "decoder.attn", "linear_out");
    declare_output(model, true);

    model->state_shapes[STATE_MEMORY] = (StateShape){1, width};
    model->state_shapes[STATE_CARRY] = (StateShape){2 * layers + spec->input_feed, width};
    model->attending_layers = model->attending_heads = 1;
}

static Tensor *rows_of_step(Pass *p, Tensor *x, const TimeMajor *order, int step)
{
    return op_slice(p, x, order->first_row[step], order->step[step].rows, &order->step[step]);
}

/* `from_input` is the input's share of the gates. The state may still have rows of sentences that have ended. */
static LstmState advance(Pass *p, const Projection *recurrent, Tensor *from_input, LstmState state, const Layout *step)
{
    Tensor *hidden = op_slice(p, state.hidden, 0, step->rows, step);
    Tensor *gates = op_linear(p, recurrent, hidden, (Epilogue){.residual = from_input});
    gates->layout = step;
    return op_lstm(p, gates, op_slice(p, state.cell, 0, step->rows, step));
}

/* Runs one cell over packed sentences. Returns its outputs, packed too, and sets each sentence's final state. */
static Tensor *run_cell(Pass *p, const Cell *cell, Tensor *x, const TimeMajor *order, LstmState *final)
{
    const int sentences = x->layout->sentences;
    Tensor *from_inputs =
        op_linear(p, &cell->input, op_gather(p, x, order->from_packed, x->value.rows, &order->whole), (Epilogue){0});
    Tensor **hiddens = pass_host(p, order->steps, sizeof(Tensor *)),
           **cells = pass_host(p, order->steps, sizeof(Tensor *));
    Tensor *zeros = op_zeros(p, sentences, cell->recurrent.weight->columns, NULL);
    LstmState state = {zeros, zeros};
    Projection *recurrent = pass_host(p, 1, sizeof *recurrent);
    *recurrent = op_repeat(p, cell->recurrent, x->value.rows);
    for (int t = 0; t < order->steps; t++) {
        state = advance(p, recurrent, rows_of_step(p, from_inputs, order, t), state, &order->step[t]);
        hiddens[t] = state.hidden;
        cells[t] = state.cell;
    }
    Tensor *outputs = op_stack(p, hiddens, order->steps, &order->whole);
    final->hidden = op_gather(p, outputs, order->last_rows, sentences, NULL);
    final->cell = op_gather(p, op_stack(p, cells, order->steps, &order->whole), order->last_rows, sentences, NULL);
    return op_gather(p, outputs, order->to_packed, x->value.rows, x->layout);
}

static void encode(Pass *p, const Model *model, Tokens source, State *state)
{
    const Lstm *lstm = model->layers;
    const int layers = model->spec.layers[SOURCE];
    const TimeMajor *forward = time_major_of(p, source.layout, false);
    const TimeMajor *backward = directions_of(model) == 2 ? time_major_of(p, source.layout, true) : NULL;
    Tensor **carry = state->tensors[STATE_CARRY];
    Tensor *x = embed(p, model, SOURCE, source);
    for (int i = 0; i < layers; i++) {
        const Cell *cells = lstm->encoder[i];
        Tensor *input = i ? op_dropout(p, x, model->dropout, cells->input.weight->index) : x;
        LstmState final, other;
        x = run_cell(p, &cells[FORWARD], input, forward, &final);
        if (backward) {
            x = op_join(p, x, run_cell(p, &cells[BACKWARD], input, backward, &other));
            final.hidden = op_join(p, final.hidden, other.hidden);
            final.cell = op_join(p, final.cell, other.cell);
        }
        carry[2 * i] = final.hidden;
        carry[2 * i + 1] = final.cell;
    }
    if (model->spec.input_feed)
        carry[2 * layers] = op_zeros(p, source.layout->sentences, model->spec.hidden_size, NULL);
    state->tensors[STATE_MEMORY][0] = x;
}

/* From the top layer's hidden state to the decoder's output. */
static Tensor *attend(Pass *p, const Model *model, const Decoder *decoder, const Decoding *decoding, Tensor *hidden,
                      AttentionRanges ranges)
{
    Tensor *queries = decoder->query.weight ? op_linear(p, &decoder->query, hidden, (Epilogue){0}) : hidden;
    Columns memory = {decoding->state.tensors[STATE_MEMORY][0], 0};
    Tensor *context = op_attention(p, &(Attention){{queries, 0},
                                                   memory,
                                                   memory,
                                                   .width = model->spec.hidden_size,
                                                   .heads = 1,
                                                   .scale = 1,
                                                   .ranges = ranges,
                                                   .weights = decoding->attention});
    return op_linear(p, &decoder->combine, op_join(p, context, hidden), (Epilogue){ACT_TANH, model->dropout});
}

/* Reads one token for each row of x, and replaces the carry. */
static Tensor *decode_step(Pass *p, const Model *model, const Decoder *decoder, const Decoding *decoding, Tensor *x,
                           const Layout *step, AttentionRanges ranges)
{
    const int layers = model->spec.layers[TARGET];
    Tensor **carry = decoding->state.tensors[STATE_CARRY];
    if (model->spec.input_feed)
        x = op_join(p, x, op_slice(p, carry[2 * layers], 0, step->rows, step));
    for (int i = 0; i < layers; i++) {
        const Cell *cell = &decoder->cells[i];
        Tensor *input = i ? op_dropout(p, x, model->dropout, cell->input.weight->index) : x;
        LstmState state = advance(p, &cell->recurrent, op_linear(p, &cell->input, input, (Epilogue){0}),
                                  (LstmState){carry[2 * i], carry[2 * i + 1]}, step);
        x = carry[2 * i] = state.hidden;
        carry[2 * i + 1] = state.cell;
    }
    x = attend(p, model, decoder, decoding, x, ranges);
    if (model->spec.input_feed)
        carry[2 * layers] = x;
    return x;
}

/* One query for each sentence, in time-major order. A later step uses a prefix of it. */
static AttentionRanges ranges_of_first_step(Pass *p, const TimeMajor *order, const Layout *source)
{
    AttentionSegment *segments = pass_host(p, source->sentences, sizeof *segments);
    for (int i = 0; i < source->sentences; i++) {
        const int32_t *offsets = source->offsets + order->sentences[i];
        segments[i] = (AttentionSegment){i, 1, offsets[0], offsets[1] - offsets[0]};
    }
    return (AttentionRanges){pass_upload(p, segments, source->sentences, sizeof *segments), source->sentences,
                             source->longest};
}

static const Decoder *repeat_decoder(Pass *p, const Decoder *decoder, int layers, int rows)
{
    Decoder *repeated = pass_host(p, 1, sizeof *repeated);
    for (int i = 0; i < layers; i++) {
        repeated->cells[i].input = op_repeat(p, decoder->cells[i].input, rows);
        repeated->cells[i].recurrent = op_repeat(p, decoder->cells[i].recurrent, rows);
    }
    if (decoder->query.weight)
        repeated->query = op_repeat(p, decoder->query, rows);
    repeated->combine = op_repeat(p, decoder->combine, rows);
    return repeated;
}

static Tensor *decode(Pass *p, const Model *model, const Decoding *decoding)
{
    const Lstm *lstm = model->layers;
    const Layout *layout = decoding->tokens.layout;
    Tensor *x = embed(p, model, TARGET, decoding->tokens);
    if (layout->longest == 1)
        return decode_step(p, model, &lstm->decoder, decoding, x, layout, decoding->source);

    const TimeMajor *order = time_major_of(p, layout, false);
    Tensor **carry = decoding->state.tensors[STATE_CARRY], **outputs = pass_host(p, order->steps, sizeof(Tensor *));
    for (int i = 0; i < model->state_shapes[STATE_CARRY].count; i++)
        carry[i] = op_gather(p, carry[i], order->from_sentences, layout->sentences, &order->step[0]);
    x = op_gather(p, x, order->from_packed, layout->rows, &order->whole);
    AttentionRanges ranges = ranges_of_first_step(p, order, decoding->source_layout);
    ranges.key_rows = decoding->source.key_rows;
    const Decoder *decoder = repeat_decoder(p, &lstm->decoder, model->spec.layers[TARGET], layout->rows);
    Decoding step = *decoding;
    for (int t = 0; t < order->steps; t++) {
        ranges.count = order->step[t].rows;
        if (decoding->attention.data)
            step.attention = matrix_rows(decoding->attention, t, 1);
        outputs[t] = decode_step(p, model, decoder, &step, rows_of_step(p, x, order, t), &order->step[t], ranges);
    }
    return op_gather(p, op_stack(p, outputs, order->steps, &order->whole), order->to_packed, layout->rows, layout);
}

const Architecture lstm_architecture = {declare, encode, decode};
