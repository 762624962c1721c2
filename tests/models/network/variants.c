#include "tests/models/network/variants.h"

#include "tests/support/support.h"

#define TRANSFORMER ENCODER_TRANSFORMER, DECODER_TRANSFORMER
#define BIASES .attention_bias = true, .feed_forward_bias = true
#define TIED .share_embeddings = true, .share_decoder_embeddings = true
#define T5 .rms_norm = true, .unscaled_attention = true, .no_output_bias = true, .stack_dropout = true

static const struct {
    const char *name;
    ModelSpec spec;
    bool source_eos;
    int32_t start_id; /* 0 for <s> */
} variants[VARIANTS] = {
    {"Transformer", {TRANSFORMER, {2, 2}, {12, 12}, 12, .heads = 3, .position_encoding = true, BIASES}},
    {"Transformer, GELU, no biases",
     {TRANSFORMER, {1, 2}, {10, 10}, 10, .heads = 2, .position_encoding = true, .activation = FEED_FORWARD_GELU}},
    {"Transformer, tied",
     {TRANSFORMER, {2, 1}, {8, 8}, 8, .heads = 1, .position_encoding = true, TIED, .feed_forward_bias = true}},
    {"Transformer, no positions",
     {TRANSFORMER, {1, 1}, {9, 9}, 9, .heads = 3, .attention_bias = true, .share_decoder_embeddings = true}},
    {"Transformer, as Marian's",
     {TRANSFORMER,
      {2, 2},
      {8, 8},
      8,
      .heads = 2,
      .position_encoding = true,
      .position_type = POSITIONS_MARIAN,
      .activation = FEED_FORWARD_SILU,
      BIASES,
      TIED,
      .post_norm = true,
      .no_activation_dropout = true},
     .source_eos = true,
     .start_id = PAD_ID},
    {"Transformer, as mBART's",
     {TRANSFORMER,
      {1, 2},
      {8, 8},
      8,
      .heads = 2,
      .learned_positions = 4,
      .embedding_norm = true,
      .activation = FEED_FORWARD_GELU,
      BIASES,
      TIED},
     .source_eos = true,
     .start_id = END_ID},
    [FIRST_T5] = {"T5 1.1",
                  {TRANSFORMER,
                   {2, 2},
                   {10, 10},
                   10,
                   .heads = 3,
                   .head_size = 2,
                   T5,
                   .position_buckets = 8,
                   .position_max_distance = 6,
                   .gated_feed_forward = true,
                   .activation = FEED_FORWARD_GELU_TANH,
                   .share_embeddings = true},
                  .start_id = PAD_ID},
    {"T5 1.0",
     {TRANSFORMER,
      {1, 2},
      {8, 8},
      8,
      .heads = 2,
      .head_size = 5,
      T5,
      .position_buckets = 4,
      .position_max_distance = 3,
      TIED,
      .scaled_output = true},
     .source_eos = true,
     .start_id = PAD_ID},
    {"Transformer, concatenated positions",
     {TRANSFORMER,
      {1, 1},
      {8, 8},
      8,
      .heads = 2,
      .position_encoding = true,
      .position_type = POSITIONS_CONCATENATED,
      .activation = FEED_FORWARD_GELU,
      BIASES,
      .share_embeddings = true},
     .start_id = END_ID},
    {"Transformer, relative positions", {TRANSFORMER, {1, 2}, {10, 10}, 10, .heads = 2, .max_relative_positions = 2}},
    [FIRST_LSTM] = {"rnn, general, fed", {ENCODER_RNN, DECODER_RNN, {2, 2}, {5, 6}, 7, .input_feed = true}},
    {"rnn, general", {ENCODER_RNN, DECODER_RNN, {1, 1}, {6, 4}, 7, .position_encoding = true}},
    {"rnn, dot, fed",
     {ENCODER_RNN, DECODER_RNN, {1, 1}, {6, 6}, 6, .global_attention = ATTENTION_DOT, .input_feed = true, TIED}},
    {"rnn, dot", {ENCODER_RNN, DECODER_RNN, {3, 3}, {5, 5}, 6, .global_attention = ATTENTION_DOT}},
    {"brnn, general, fed", {ENCODER_BRNN, DECODER_RNN, {2, 2}, {5, 6}, 10, .input_feed = true}},
    {"brnn, general", {ENCODER_BRNN, DECODER_RNN, {2, 2}, {6, 6}, 6, TIED}},
    {"brnn, dot, fed",
     {ENCODER_BRNN,
      DECODER_RNN,
      {2, 2},
      {4, 4},
      8,
      .global_attention = ATTENTION_DOT,
      .input_feed = true,
      .position_encoding = true}},
    {"brnn, dot",
     {ENCODER_BRNN, DECODER_RNN, {1, 1}, {5, 3}, 6, .global_attention = ATTENTION_DOT},
     .start_id = END_ID},
};

const char *variant_name(int variant)
{
    return variants[variant].name;
}

Model *variant_declare(int variant)
{
    static const char *const specials[FIRST_WORD] = {UNK_TOKEN, PAD_TOKEN, BOS_TOKEN, [END_ID] = EOS_TOKEN};
    Vocab *vocab = vocab_create();
    for (int id = 0; id < WORDS; id++)
        vocab_add(vocab, id < FIRST_WORD ? span_of(specials[id]) : (Span){&"abcdefghijklm"[id], 1});
    Error err;
    Codec *codec = codec_create(vocab, vocab, &err);
    expect_ok(codec, &err);

    if (variants[variant].source_eos)
        codec_set_template(codec, SOURCE, (Template){NO_ID, END_ID});
    if (variants[variant].start_id)
        codec_set_template(codec, TARGET, (Template){variants[variant].start_id, END_ID});

    ModelSpec spec = variants[variant].spec;
    spec.feed_forward_size = 17;
    spec.norm_epsilon = 1e-6;
    spec.dropout = spec.attention_dropout = (Stages){1, {0.2}};
    Model *model = model_create(&spec, codec, &err);
    expect_ok(model, &err);
    codec_free(codec);
    model->dropout = model->attention_dropout = 0.2F;
    return model;
}

Model *variant_try(int variant, Device *device, DataType precision, bool trainable, Error *err)
{
    Model *model = variant_declare(variant);
    if (!model_allocate(model, device, precision, trainable, err) ||
        !model_initialize(model, 0.7, false, variant, err)) {
        model_free(model);
        return NULL;
    }
    return model;
}

Model *variant_create(int variant, Device *device, DataType precision, bool trainable)
{
    Error err;
    Model *model = variant_try(variant, device, precision, trainable, &err);
    expect_ok(model, &err);
    return model;
}

int32_t random_word(Random *random)
{
    return FIRST_WORD + (int32_t)random_below(random, WORDS - FIRST_WORD);
}

static int32_t *text_extend(Text *text, int length)
{
    const int32_t first = text->offsets[text->count];
    REQUIRE(text->count < MOST_SENTENCES && first + length <= MOST_TOKENS);
    text->offsets[++text->count] = first + length;
    return text->ids + first;
}

void text_add(Text *text, const int32_t *ids, int length)
{
    memcpy(text_extend(text, length), ids, length * sizeof *ids);
}

void text_add_random(Text *text, Random *random, int length)
{
    int32_t *ids = text_extend(text, length);
    for (int i = 0; i < length; i++)
        ids[i] = random_word(random);
}

void text_add_from(Text *text, const Text *from, int sentence)
{
    text_add(text, from->ids + from->offsets[sentence], from->offsets[sentence + 1] - from->offsets[sentence]);
}

Sentences text_sentences(const Text *text)
{
    return (Sentences){text->count, text->ids, text->offsets};
}

Pairs random_pairs(uint64_t seed, int count, int longest)
{
    Pairs pairs = {0};
    Random random = {seed};
    for (int i = 0; i < count; i++) {
        text_add_random(&pairs.side[SOURCE], &random, 1 + (int)random_below(&random, longest));
        text_add_random(&pairs.side[TARGET], &random, (int)random_below(&random, longest));
    }
    return pairs;
}

Batch pairs_batch(const Pairs *pairs)
{
    return (Batch){{text_sentences(&pairs->side[SOURCE]), text_sentences(&pairs->side[TARGET])}};
}
