#include "models/formats/checkpoint/tensor_list.h"

#include "core/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { LSTM_GATES = 4, MAX_NAME = 96 };

static const char *const stack_names[SIDE_COUNT] = {"encoder", "decoder"};

/* Takes over `name`. A vector has 0 columns. */
static TensorInfo *add(TensorList *list, char *name, int rows, int columns)
{
    RESERVE(list->tensors, list->capacity, (size_t)list->count + 1);
    TensorInfo *info = &list->tensors[list->count++];
    *info = (TensorInfo){.name = name, .rank = columns ? 2 : 1, .shape = {rows, columns}, .tied_to = -1};
    vocab_add(list->names, span_of(name));
    return info;
}

static void add_linear(TensorList *list, const char *owner, const char *name, int outputs, int inputs, bool bias)
{
    add(list, mem_format("%s.%s.weight", owner, name), outputs, inputs);
    if (bias)
        add(list, mem_format("%s.%s.bias", owner, name), outputs, 0);
}

static void add_norm(TensorList *list, const ModelSpec *config, const char *owner, const char *name)
{
    add_linear(list, owner, name, config->hidden_size, 0, true);
}

static void add_embeddings(TensorList *list, const ModelSpec *config, Side side, int words)
{
    int width = config->embedding_size[side];
    TensorInfo *table =
        add(list, mem_format("%s.embeddings.make_embedding.emb_luts.0.weight", stack_names[side]), words, width);
    if (side == TARGET && config->share_embeddings)
        table->tied_to = 0;
    if (!config->position_encoding)
        return;
    TensorInfo *positions =
        add(list, mem_format("%s.embeddings.make_embedding.pe.pe", stack_names[side]), MAX_POSITIONS, 1);
    positions->shape[positions->rank++] = width;
    positions->constant = true;
}

static void add_attention(TensorList *list, const ModelSpec *config, const char *layer, const char *name)
{
    static const char *const projections[] = {"linear_keys", "linear_values", "linear_query", "final_linear"};
    char *owner = mem_format("%s.%s", layer, name);
    for (size_t i = 0; i < COUNT_OF(projections); i++)
        add_linear(list, owner, projections[i], config->hidden_size, config->hidden_size, config->attention_bias);
    free(owner);
}

static void add_transformer_layer(TensorList *list, const ModelSpec *config, Side side, int index)
{
    char layer[MAX_NAME];
    snprintf(layer, sizeof layer, "%s.%d", side == SOURCE ? "encoder.transformer" : "decoder.transformer_layers",
             index);
    int width = config->hidden_size, inner = config->feed_forward_size;
    add_attention(list, config, layer, "self_attn");
    add_linear(list, layer, "feed_forward.w_1", inner, width, config->feed_forward_bias);
    add_linear(list, layer, "feed_forward.w_2", width, inner, config->feed_forward_bias);
    add_norm(list, config, layer, "feed_forward.layer_norm");
    add_norm(list, config, layer, side == SOURCE ? "layer_norm" : "layer_norm_1");
    if (side == TARGET) {
        add_attention(list, config, layer, "context_attn");
        add_norm(list, config, layer, "layer_norm_2");
    }
}

static void add_transformer(TensorList *list, const ModelSpec *config, Side side)
{
    if (side == TARGET && !config->post_norm)
        add_norm(list, config, "decoder", "layer_norm");
    for (int i = 0; i < config->layers[side]; i++)
        add_transformer_layer(list, config, side, i);
    if (side == SOURCE && !config->post_norm)
        add_norm(list, config, "encoder", "layer_norm");
}

static void add_lstm_cell(TensorList *list, const char *owner, const char *suffix, int inputs, int width)
{
    add(list, mem_format("%s.weight_ih%s", owner, suffix), LSTM_GATES * width, inputs);
    add(list, mem_format("%s.weight_hh%s", owner, suffix), LSTM_GATES * width, width);
    add(list, mem_format("%s.bias_ih%s", owner, suffix), LSTM_GATES * width, 0);
    add(list, mem_format("%s.bias_hh%s", owner, suffix), LSTM_GATES * width, 0);
}

static void add_lstm_layer(TensorList *list, const ModelSpec *config, Side side, int index)
{
    char name[MAX_NAME];
    int width = config->hidden_size, inputs = index ? width : config->embedding_size[side];
    if (side == TARGET && config->input_feed) {
        snprintf(name, sizeof name, "decoder.rnn.layers.%d", index);
        add_lstm_cell(list, name, "", index ? inputs : inputs + width, width);
        return;
    }
    int directions = side == SOURCE && config->encoder_type == ENCODER_BRNN ? 2 : 1;
    for (int direction = 0; direction < directions; direction++) {
        snprintf(name, sizeof name, "_l%d%s", index, direction ? "_reverse" : "");
        add_lstm_cell(list, side == SOURCE ? "encoder.rnn" : "decoder.rnn", name, inputs, width / directions);
    }
}

static void add_lstm(TensorList *list, const ModelSpec *config, Side side)
{
    int width = config->hidden_size;
    for (int i = 0; i < config->layers[side]; i++)
        add_lstm_layer(list, config, side, i);
    if (side == TARGET && config->global_attention == ATTENTION_GENERAL)
        add_linear(list, "decoder.attn", "linear_in", width, width, false);
    if (side == TARGET)
        add_linear(list, "decoder.attn", "linear_out", width, 2 * width, false);
}

TensorList tensor_list_create(const ModelSpec *config, const Codec *codec)
{
    TensorList list = {.names = vocab_create()};
    int embeddings = 0;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        if (!config->share_embeddings)
            embeddings = list.count;
        add_embeddings(&list, config, side, vocab_size(codec_vocab(codec, side)));
        if (config->decoder_type == DECODER_TRANSFORMER)
            add_transformer(&list, config, side);
        else
            add_lstm(&list, config, side);
    }
    int words = vocab_size(codec_vocab(codec, TARGET));
    TensorInfo *output = add(&list, mem_strdup(GENERATOR_PREFIX "weight"), words, config->hidden_size);
    if (config->share_decoder_embeddings)
        output->tied_to = embeddings;
    add(&list, mem_strdup(GENERATOR_PREFIX "bias"), words, 0);
    return list;
}

void tensor_list_free(TensorList *list)
{
    for (int i = 0; i < list->count; i++)
        free((char *)list->tensors[i].name);
    vocab_free(list->names);
    free(list->tensors);
}

size_t tensor_info_size(const TensorInfo *info)
{
    size_t size = 1;
    for (int i = 0; i < info->rank; i++)
        size *= info->shape[i];
    return size;
}
