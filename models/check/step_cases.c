/* One training step of a small model: the kernels together, on the memory and in the order that training gives them. */
#include "models/check/case.h"

#include "core/base/memory.h"
#include "models/network/model.h"
#include "tokenizers/codec.h"

#include <stdio.h>

enum { VOCAB_SIZE = 23, FIRST_TOKEN = 4, SENTENCES = 3, TOKENS = 11 };
#define DROPOUT 0.1F

/* GELU rather than ReLU, whose slope jumps where rounding takes a sum across zero. */
static const ModelSpec specs[] = {
    {ENCODER_TRANSFORMER, DECODER_TRANSFORMER, .layers = {1, 1}, .embedding_size = {32, 32}, .hidden_size = 32,
     .position_encoding = true, .share_decoder_embeddings = true, .heads = 2, .feed_forward_size = 48,
     .activation = FEED_FORWARD_GELU, .attention_bias = true, .feed_forward_bias = true, .norm_epsilon = 1e-6},
    {ENCODER_BRNN, DECODER_RNN, .layers = {1, 1}, .embedding_size = {12, 12}, .hidden_size = 20, .input_feed = true},
    {ENCODER_TRANSFORMER, DECODER_TRANSFORMER, .layers = {1, 1}, .embedding_size = {16, 16}, .hidden_size = 16,
     .share_decoder_embeddings = true, .no_output_bias = true, .scaled_output = true, .heads = 2, .head_size = 12,
     .unscaled_attention = true, .position_buckets = 8, .position_max_distance = 6, .feed_forward_size = 24,
     .gated_feed_forward = true, .activation = FEED_FORWARD_GELU_TANH, .rms_norm = true, .norm_epsilon = 1e-6,
     .stack_dropout = true},
};

static Model *create_model(ModelSpec spec, Error *err)
{
    static const char *const specials[FIRST_TOKEN] = {UNK_TOKEN, PAD_TOKEN, BOS_TOKEN, EOS_TOKEN};
    static const char letters[VOCAB_SIZE] = "abcdefghijklmnopqrstuv";
    Vocab *vocab = vocab_create();
    for (int id = 0; id < VOCAB_SIZE; id++)
        vocab_add(vocab, id < FIRST_TOKEN ? span_of(specials[id]) : (Span){&letters[id - FIRST_TOKEN], 1});
    spec.dropout = spec.attention_dropout = (Stages){1, {DROPOUT}};
    AUTO_PTR(codec_free) Codec *codec = codec_create(vocab, vocab, err);
    return codec ? model_create(&spec, codec, err) : NULL;
}

static Sentences random_sentences(CaseRun *t, const int32_t *offsets)
{
    int32_t *ids = arena_take(&t->host, TOKENS * sizeof *ids);
    for (int i = 0; i < TOKENS; i++)
        ids[i] = FIRST_TOKEN + (int32_t)random_below(&t->random, VOCAB_SIZE - FIRST_TOKEN);
    return (Sentences){SENTENCES, ids, offsets};
}

static void record_gradients(CaseRun *t, const Parameters *set)
{
    for (int i = 0; i < set->tensor_count; i++) {
        const Parameter *parameter = set->tensors[i].parameter;
        if (!parameter || set->tensors[i].first_row > 0)
            continue;
        const size_t size = strlen(set->tensors[i].name) + sizeof "the gradient of ";
        char *name = arena_take(&t->host, size);
        snprintf(name, size, "the gradient of %s", set->tensors[i].name);
        case_record(t, name, matrix_dense(parameter->gradient, parameter->rows, parameter->columns, TYPE_F32));
    }
}

static void step(CaseRun *t, Model *model)
{
    static const int32_t offsets[SIDE_COUNT][SENTENCES + 1] = {{0, 3, 4, TOKENS}, {0, 4, 9, TOKENS}};
    Batch batch;
    for (Side side = 0; side < SIDE_COUNT; side++)
        batch.side[side] = random_sentences(t, offsets[side]);
    Pass *p = &t->pass;
    Parameters *set = &model->parameters;
    model->dropout = model->attention_dropout = DROPOUT;
    p->loss_scale = 8;

    Totals *totals = pass_upload(p, &(Totals){0}, 1, sizeof *totals);
    model_loss(p, model, &batch, 0, 0.1F, totals);
    case_record_total(t, "the loss", &totals->loss);
    record_gradients(t, set);

    LAUNCH(p, sum_squares, set->gradient, set->block_size, totals);
    LAUNCH(p, update,
           &(UpdateArgs){set->block_size, set->values, set->gradient, .totals = totals,
                         .gradient_scale = 1 / p->loss_scale, .max_norm = 1, .rate = 0.5F});
    parameters_use(set, set->values);
    pass_begin(p, false, 0);
    totals = pass_upload(p, &(Totals){0}, 1, sizeof *totals);
    model_loss(p, model, &batch, 0, 0, totals);
    case_record_total(t, "the loss afterwards", &totals->loss);
}

static void check_step(CaseRun *t, int variant)
{
    Device *device = t->pass.device;
    Model *model = create_model(specs[variant], &t->error);
    t->tolerance_scale = 8;
    t->failed = !model || !model_allocate(model, device, t->precision, true, &t->error) ||
                !model_initialize(model, 0.3, false, t->random.key, &t->error);
    if (!t->failed) {
        step(t, model);
        t->failed = !device->kernels->wait(device, &t->error);
    }
    model_free(model);
}

const Case step_cases[] = {
    {"a Transformer's training step", check_step, 0},
    {"an LSTM's training step", check_step, 1},
    {"a T5's training step", check_step, 2},
    {0},
};
