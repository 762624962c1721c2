#include "models/network/model.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "models/network/positions.h"

Model *model_create(const ModelSpec *spec, const Codec *codec, Error *err)
{
    const Vocab *source = codec_vocab(codec, SOURCE), *target = codec_vocab(codec, TARGET);
    if (!model_spec_check(spec, err))
        return NULL;
    if (spec->share_embeddings && !vocab_equal(source, target)) {
        error_set(err, ERROR_USAGE,
                  "-share_embeddings needs one vocabulary for both sides; prepare the data with -share_vocab");
        return NULL;
    }
    if (codec_template(codec, TARGET).before == NO_ID) {
        error_set(err, ERROR_FAILED, "the target vocabulary lacks " BOS_TOKEN);
        return NULL;
    }
    Model *model = mem_alloc(1, sizeof *model);
    *model = (Model){
        .spec = *spec,
        .architecture = spec->decoder_type == DECODER_TRANSFORMER ? &transformer_architecture : &lstm_architecture,
        .vocab_size = {vocab_size(source), vocab_size(target)},
        .templates = {codec_template(codec, SOURCE), codec_template(codec, TARGET)},
        .pad_id = codec_special_ids(codec, TARGET).padding,
        .has_target_prompt = codec_prompts(codec, TARGET)->count > 0,
    };
    model->templates[SOURCE].first_goes_last = spec->source_language_last;
    model->architecture->declare(model);
    return model;
}

static bool allocate_positions(Model *model, Error *err)
{
    Device *device = model->parameters.device;
    model->ready_positions = arena_take(&model->parameters.host, sizeof *model->ready_positions);
    for (Side side = SOURCE; side < SIDE_COUNT && model->spec.position_encoding; side++) {
        Matrix table = matrix_dense(NULL, MAX_POSITIONS, model->spec.embedding_size[side], TYPE_F32);
        const bool shared = side == TARGET && table.columns == model->position_tables[SOURCE].columns;
        table.data =
            shared ? model->position_tables[SOURCE].data : device->kernels->allocate(device, matrix_bytes(table));
        model->position_tables[side] = table;
        if (!table.data)
            return fail(err, "out of memory for the model");
    }
    return true;
}

/* Computing whole tables takes longer than translating a line, so they are filled on demand. */
void model_prepare_positions(const Model *model, int count)
{
    enum { AT_A_TIME = 50 };
    Device *device = model->parameters.device;
    const Matrix *tables = model->position_tables;
    const int sides = !tables[SOURCE].data ? 0 : tables[TARGET].data == tables[SOURCE].data ? 1 : SIDE_COUNT;
    for (int *ready = model->ready_positions; *ready < MIN(count, (int)MAX_POSITIONS); *ready += AT_A_TIME) {
        for (int side = 0; side < sides; side++) {
            const Matrix rows = matrix_rows(tables[side], *ready, MIN(AT_A_TIME, MAX_POSITIONS - *ready));
            AUTO_FREE float *values = mem_alloc(matrix_bytes(rows), 1);
            fill_positions(values, *ready, rows.rows, rows.columns, model->spec.position_type);
            device->kernels->upload(device, rows.data, values, matrix_bytes(rows));
        }
    }
}

void model_freeze(Model *model, const Frozen *frozen)
{
    const bool components[COMPONENT_COUNT] = {frozen->embeddings[SOURCE], frozen->layers[SOURCE],
                                              frozen->embeddings[TARGET], frozen->layers[TARGET]};
    for (Component component = 0; component < COMPONENT_COUNT; component++)
        if (components[component])
            parameters_freeze(&model->parameters, component);
}

bool model_allocate(Model *model, Device *device, DataType precision, bool training, Error *err)
{
    REQUIRE(device_has_type(device, precision));
    model->precision = precision == TYPE_INT8 ? TYPE_F32 : precision;
    for (Component component = 0; component < COMPONENT_COUNT && !training; component++)
        parameters_freeze(&model->parameters, component);
    parameters_set_type(&model->parameters, precision);
    if (!parameters_allocate(&model->parameters, device, err) || !allocate_positions(model, err))
        return false;
    if (training)
        model_prepare_positions(model, MAX_POSITIONS);
    return true;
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

static const Layout *make_layout(Pass *p, const Sentences *sentences, Side side, int first_sentence)
{
    Layout *layout = pass_host(p, 1, sizeof *layout);
    layout->sentences = sentences->count;
    layout->rows = sentences_tokens(sentences);
    int32_t *offsets = pass_host(p, sentences->count + 1, sizeof *offsets),
            *positions = pass_host(p, layout->rows, sizeof *positions);
    uint32_t *keys = pass_host(p, layout->rows, sizeof *keys);
    for (int s = 0; s < sentences->count; s++) {
        int length = sentence_length(sentences, s);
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
    layout->host_positions = positions;
    layout->positions = pass_upload(p, positions, layout->rows, sizeof *positions);
    if (p->training) {
        layout->host_row_keys = keys;
        layout->row_keys = pass_upload(p, keys, layout->rows, sizeof *keys);
    }
    return layout;
}

AttentionRanges ranges_by_sentence(Pass *p, const Layout *queries, const Layout *keys, bool causal)
{
    AttentionSegment *segments = pass_host(p, queries->sentences, sizeof *segments);
    for (int s = 0; s < queries->sentences; s++)
        segments[s] = (AttentionSegment){queries->offsets[s], queries->offsets[s + 1] - queries->offsets[s],
                                         keys->offsets[s], keys->offsets[s + 1] - keys->offsets[s]};
    return (AttentionRanges){pass_upload(p, segments, queries->sentences, sizeof *segments), queries->sentences,
                             keys->longest, causal};
}

Sentences apply_template(Pass *p, Template template, const Sentences *sentences)
{
    const int count = sentences->count;
    int32_t *ids = pass_host(p, sentences_tokens(sentences) + template_size(template) * count, sizeof *ids);
    int32_t *offsets = pass_host(p, count + 1, sizeof *offsets), size = 0;
    for (int s = 0; s < count; offsets[++s] = size) {
        if (template.before != NO_ID)
            ids[size++] = template.before;
        const bool moves_first = template.first_goes_last && sentence_length(sentences, s) > 0;
        for (int i = sentences->offsets[s] + moves_first; i < sentences->offsets[s + 1]; i++)
            ids[size++] = sentences->ids[i];
        if (template.after != NO_ID)
            ids[size++] = template.after;
        if (moves_first)
            ids[size++] = sentences->ids[sentences->offsets[s]];
    }
    return (Sentences){count, ids, offsets};
}

State model_encode(Pass *p, const Model *model, const Sentences *sources, int first_sentence, const Layout **layout)
{
    *layout = make_layout(p, sources, SOURCE, first_sentence);
    model_prepare_positions(model, (*layout)->longest);
    State state = {0};
    for (StateKind kind = STATE_MEMORY; kind <= STATE_CARRY; kind++)
        state.tensors[kind] = pass_host(p, model->state_shapes[kind].count, sizeof(Tensor *));
    Tokens tokens = {pass_upload(p, sources->ids, (*layout)->rows, sizeof *sources->ids), *layout};
    model->architecture->encode(p, model, tokens, &state);
    return state;
}

/* Only the cached attention kernel returns its weights, and it reads keys through a list of rows. */
static const int32_t *identity_rows(Pass *p, int count)
{
    int32_t *rows = pass_host(p, count, sizeof *rows);
    for (int i = 0; i < count; i++)
        rows[i] = i;
    return pass_upload(p, rows, count, sizeof *rows);
}

Forced model_force(Pass *p, const Model *model, const Batch *batch, int first_sentence, Matrix attention)
{
    REQUIRE(!attention.data || batch->side[SOURCE].count == 1);
    Decoding decoding = {.attention = attention};
    const Sentences sources = apply_template(p, model->templates[SOURCE], &batch->side[SOURCE]);
    decoding.state = model_encode(p, model, &sources, first_sentence, &decoding.source_layout);

    const Template target = model->templates[TARGET];
    const Sentences inputs = apply_template(p, (Template){target.before, NO_ID}, &batch->side[TARGET]);
    const Sentences labels = apply_template(p, (Template){NO_ID, target.after}, &batch->side[TARGET]);
    const Layout *layout = make_layout(p, &inputs, TARGET, first_sentence);
    model_prepare_positions(model, layout->longest);
    decoding.tokens = (Tokens){pass_upload(p, inputs.ids, layout->rows, sizeof *inputs.ids), layout};
    decoding.source = ranges_by_sentence(p, layout, decoding.source_layout, false);
    if (attention.data)
        decoding.source.key_rows = identity_rows(p, decoding.source_layout->rows);
    decoding.target = ranges_by_sentence(p, layout, layout, true);
    Tensor *hidden = model->architecture->decode(p, model, &decoding);
    return (Forced){hidden, pass_upload(p, labels.ids, layout->rows, sizeof *labels.ids)};
}

void model_loss(Pass *p, const Model *model, const Batch *batch, int first_sentence, float smoothing, Totals *totals)
{
    Forced forced = model_force(p, model, batch, first_sentence, (Matrix){0});
    op_cross_entropy(p, &model->output, forced.hidden, (Targets){forced.next_ids, smoothing, model->pad_id}, totals);
    pass_backward(p);
}
