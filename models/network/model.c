#include "models/network/model.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/layers.h"

#include <stdlib.h>

static bool check_token(const Codec *codec, Side side, const char *token, Error *err)
{
    return vocab_find(codec_vocab(codec, side), span_of(token)) != NO_ID ||
           fail(err, "the %s vocabulary lacks %s", side_name(side), token);
}

Model *model_create(const ModelSpec *config, const Codec *codec, Error *err)
{
    const Vocab *source = codec_vocab(codec, SOURCE), *target = codec_vocab(codec, TARGET);
    if (!model_spec_check(config, err))
        return NULL;
    if (config->share_embeddings && !vocab_equal(source, target)) {
        error_set(err, ERROR_USAGE,
                  "-share_embeddings needs one vocabulary for both sides; prepare the data with -share_vocab");
        return NULL;
    }
    const char *start = model_start_token(config);
    if (!check_token(codec, TARGET, start, err) || (config->source_eos && !check_token(codec, SOURCE, EOS_TOKEN, err)))
        return NULL;
    Model *model = mem_alloc(1, sizeof *model);
    *model = (Model){
        .config = *config,
        .architecture = config->decoder_type == DECODER_TRANSFORMER ? &transformer_architecture : &lstm_architecture,
        .vocab_size = {vocab_size(source), vocab_size(target)},
        .start_id = vocab_find(target, span_of(start)),
        .end_id = vocab_find(target, span_of(EOS_TOKEN)),
        .pad_id = vocab_find(target, span_of(PAD_TOKEN)),
        .source_end_id = vocab_find(source, span_of(EOS_TOKEN)),
    };
    model->architecture->declare(model);
    declare_output(model);
    return model;
}

static bool allocate_positions(Model *model, Error *err)
{
    Device *device = model->parameters.device;
    model->ready_positions = model_keep(model, 1, sizeof *model->ready_positions);
    for (Side side = SOURCE; side < SIDE_COUNT && model->config.position_encoding; side++) {
        Matrix table = matrix_dense(NULL, MAX_POSITIONS, model->config.embedding_size[side], TYPE_F32);
        const bool shared = side == TARGET && table.columns == model->position_tables[SOURCE].columns;
        table.data =
            shared ? model->position_tables[SOURCE].data : device->kernels->allocate(device, matrix_bytes(table));
        model->position_tables[side] = table;
        if (!table.data)
            return fail(err, "out of memory for the model");
    }
    return true;
}

/* Whole tables take longer than translating a line does. */
void model_prepare_positions(const Model *model, int count)
{
    enum { AT_A_TIME = 50 };
    Device *device = model->parameters.device;
    const Matrix *tables = model->position_tables;
    const int sides = !tables[SOURCE].data ? 0 : tables[TARGET].data == tables[SOURCE].data ? 1 : SIDE_COUNT;
    for (int *ready = model->ready_positions; *ready < MIN(count, (int)MAX_POSITIONS); *ready += AT_A_TIME) {
        for (int side = 0; side < sides; side++) {
            const Matrix rows = matrix_rows(tables[side], *ready, MIN(AT_A_TIME, MAX_POSITIONS - *ready));
            float *values = mem_alloc(matrix_bytes(rows), 1);
            fill_positions(values, *ready, rows.rows, rows.columns, model->config.position_type);
            device->kernels->upload(device, rows.data, values, matrix_bytes(rows));
            free(values);
        }
    }
}

bool model_allocate(Model *model, Device *device, DataType precision, bool trainable, Error *err)
{
    REQUIRE(device_has_type(device, precision));
    model->precision = precision == TYPE_INT8 ? TYPE_F32 : precision;
    if (!parameters_allocate(&model->parameters, device, precision, trainable, err) || !allocate_positions(model, err))
        return false;
    if (trainable)
        model_prepare_positions(model, MAX_POSITIONS);
    return true;
}

bool model_borrow(Model *model, Device *device, char *memory, const uint64_t *offsets, Error *err)
{
    model->precision = TYPE_F32;
    parameters_borrow(&model->parameters, device, memory, offsets);
    return allocate_positions(model, err);
}

void model_free(Model *model)
{
    if (!model)
        return;
    Device *device = model->parameters.device;
    if (device) {
        if (model->position_tables[TARGET].data != model->position_tables[SOURCE].data)
            device->kernels->release(device, model->position_tables[TARGET].data);
        device->kernels->release(device, model->position_tables[SOURCE].data);
    }
    parameters_free(&model->parameters);
    free(model);
}

/* For sentences that are each `extra` tokens longer than given. */
static const Layout *lay_out(Pass *p, const Sentences *sentences, int extra, Side side, int first_sentence)
{
    Layout *layout = pass_host(p, 1, sizeof *layout);
    layout->sentences = sentences->count;
    layout->rows = sentences_tokens(sentences) + extra * sentences->count;
    int32_t *offsets = pass_host(p, sentences->count + 1, sizeof *offsets),
            *positions = pass_host(p, layout->rows, sizeof *positions);
    uint32_t *keys = pass_host(p, layout->rows, sizeof *keys);
    for (int s = 0; s < sentences->count; s++) {
        int length = sentence_length(sentences, s) + extra;
        uint64_t sentence_key = random_derive(side, first_sentence + s);
        for (int i = 0; i < length; i++) {
            /* Validation data is not filtered, and one endless line in it must not end a run. */
            positions[offsets[s] + i] = MIN(i, MAX_POSITIONS - 1);
            keys[offsets[s] + i] = (uint32_t)random_derive(sentence_key, i);
        }
        offsets[s + 1] = offsets[s] + length;
        layout->longest = MAX(layout->longest, length);
    }
    layout->offsets = offsets;
    layout->positions = pass_upload(p, positions, layout->rows, sizeof *positions);
    if (p->training) {
        layout->host_row_keys = keys;
        layout->row_keys = pass_upload(p, keys, layout->rows, sizeof *keys);
    }
    return layout;
}

Sentences model_close_sources(Pass *p, const Model *model, const Sentences *sources)
{
    if (!model->config.source_eos)
        return *sources;
    int32_t *ids = pass_host(p, sentences_tokens(sources) + sources->count, sizeof *ids);
    int32_t *offsets = pass_host(p, sources->count + 1, sizeof *offsets);
    for (int s = 0; s < sources->count; s++) {
        const int length = sentence_length(sources, s);
        memcpy(ids + offsets[s], sources->ids + sources->offsets[s], length * sizeof *ids);
        ids[offsets[s] + length] = model->source_end_id;
        offsets[s + 1] = offsets[s] + length + 1;
    }
    return (Sentences){sources->count, ids, offsets};
}

State model_encode(Pass *p, const Model *model, const Sentences *sources, int first_sentence, const Layout **layout)
{
    *layout = lay_out(p, sources, 0, SOURCE, first_sentence);
    model_prepare_positions(model, (*layout)->longest);
    State state = {0};
    for (StateKind kind = STATE_MEMORY; kind <= STATE_CARRY; kind++)
        state.tensors[kind] = pass_host(p, model->state_shapes[kind].count, sizeof(Tensor *));
    Tokens tokens = {pass_upload(p, sources->ids, (*layout)->rows, sizeof *sources->ids), *layout};
    model->architecture->encode(p, model, tokens, &state);
    return state;
}

/* Only the kernel of search gives out its weights, and it reads keys through a list of rows. */
static const int32_t *every_row(Pass *p, int count)
{
    int32_t *rows = pass_host(p, count, sizeof *rows);
    for (int i = 0; i < count; i++)
        rows[i] = i;
    return pass_upload(p, rows, count, sizeof *rows);
}

static Forced force(Pass *p, const Model *model, const Batch *batch, int first_sentence, Matrix attention)
{
    Decoding decoding = {.attention = attention};
    const Sentences sources = model_close_sources(p, model, &batch->side[SOURCE]);
    decoding.state = model_encode(p, model, &sources, first_sentence, &decoding.source_layout);

    const Sentences *targets = &batch->side[TARGET];
    const Layout *layout = lay_out(p, targets, 1, TARGET, first_sentence);
    model_prepare_positions(model, layout->longest);
    int32_t *read = pass_host(p, layout->rows, sizeof *read), *next = pass_host(p, layout->rows, sizeof *next);
    for (int s = 0; s < targets->count; s++) {
        int row = layout->offsets[s];
        read[row] = model->start_id;
        for (int i = targets->offsets[s]; i < targets->offsets[s + 1]; i++, row++)
            next[row] = read[row + 1] = targets->ids[i];
        next[row] = model->end_id;
    }
    decoding.tokens = (Tokens){pass_upload(p, read, layout->rows, sizeof *read), layout};
    decoding.source = ranges_by_sentence(p, layout, decoding.source_layout, false);
    if (attention.data)
        decoding.source.key_rows = every_row(p, decoding.source_layout->rows);
    decoding.target = ranges_by_sentence(p, layout, layout, true);
    Tensor *hidden = model->architecture->decode(p, model, &decoding);
    return (Forced){hidden, pass_upload(p, next, layout->rows, sizeof *next)};
}

Forced model_force(Pass *p, const Model *model, const Batch *batch, int first_sentence)
{
    return force(p, model, batch, first_sentence, (Matrix){0});
}

void model_attend(Pass *p, const Model *model, const Batch *pair, Matrix weights)
{
    REQUIRE(pair->side[SOURCE].count == 1);
    force(p, model, pair, 0, weights);
}

void model_loss(Pass *p, const Model *model, const Batch *batch, int first_sentence, float smoothing, Totals *totals)
{
    Forced forced = model_force(p, model, batch, first_sentence);
    op_cross_entropy(p, &model->output, forced.hidden, (Targets){forced.next_ids, smoothing, model->pad_id}, totals);
    pass_backward(p);
}
