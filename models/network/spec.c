#include "models/network/spec.h"

#include "tokenizers/vocab.h"

#include <math.h>

enum { MAX_WIDTH = 1 << 16 };

double stages_value(const Stages *stages, int64_t step)
{
    double value = stages->values[0];
    for (int i = 1; i < stages->count; i++)
        if (step > stages->after_step[i])
            value = stages->values[i];
    return value;
}

const char *model_start_token(const ModelSpec *config)
{
    return config->start_with_pad ? PAD_TOKEN : config->start_with_eos ? EOS_TOKEN : BOS_TOKEN;
}

bool model_spec_is_opennmt(const ModelSpec *config)
{
    return config->decoder_type != DECODER_TRANSFORMER ||
           !(config->pretrained || config->post_norm || config->unscaled_embeddings || config->source_eos ||
             config->start_with_pad || config->activation == FEED_FORWARD_SILU ||
             config->position_type >= POSITIONS_MARIAN);
}

static bool check_range(const char *option, int value, int most, Error *err)
{
    return (value >= 1 && value <= most) || fail_usage(err, "-%s is %d, but must be from 1 to %d", option, value, most);
}

static bool check_dropout(const char *option, const Stages *stages, Error *err)
{
    if (stages->count < 1 || stages->count > MAX_STAGES)
        return fail_usage(err, "-%s takes from 1 to %d values", option, MAX_STAGES);
    for (int i = 0; i < stages->count; i++)
        if (!(stages->values[i] >= 0 && stages->values[i] < 1))
            return fail_usage(err, "-%s is %g, but must be at least 0 and below 1", option, stages->values[i]);
    return true;
}

static bool check_transformer(const ModelSpec *config, Error *err)
{
    if (!check_range("heads", config->heads, MAX_WIDTH, err) ||
        !check_range("transformer_ff", config->feed_forward_size, MAX_WIDTH, err) ||
        !check_dropout("attention_dropout", &config->attention_dropout, err))
        return false;
    if (config->hidden_size % config->heads)
        return fail_usage(err, "-heads %d does not divide the width, -rnn_size %d", config->heads, config->hidden_size);
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (config->embedding_size[side] != config->hidden_size)
            return fail_usage(err, "a Transformer needs -word_vec_size (%d) to equal -rnn_size (%d)",
                              config->embedding_size[side], config->hidden_size);
    return (config->norm_epsilon > 0 && config->norm_epsilon < 1) ||
           fail_usage(err, "-norm_eps must be between 0 and 1");
}

static bool check_lstm(const ModelSpec *config, Error *err)
{
    if (config->layers[SOURCE] != config->layers[TARGET])
        return fail_usage(
            err, "an LSTM decoder starts from the encoder's layers, so -enc_layers (%d) must equal -dec_layers (%d)",
            config->layers[SOURCE], config->layers[TARGET]);
    if (config->position_type >= POSITIONS_MARIAN)
        return fail_usage(err, "-position_encoding_type SinusoidalMarian is for Transformers only");
    if (config->encoder_type == ENCODER_BRNN && config->hidden_size % 2)
        return fail_usage(err, "-encoder_type brnn needs an even -rnn_size, not %d", config->hidden_size);
    return true;
}

static bool check_embeddings(const ModelSpec *config, Error *err)
{
    const int *size = config->embedding_size;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        if (!check_range("word_vec_size", size[side], MAX_WIDTH, err))
            return false;
        if (config->position_encoding && (size[side] % 2 || size[side] < 4))
            return fail_usage(err, "-position_encoding needs an even -word_vec_size of 4 or more, not %d", size[side]);
    }
    if (config->share_embeddings && size[SOURCE] != size[TARGET])
        return fail_usage(err, "-share_embeddings needs -src_word_vec_size (%d) to equal -tgt_word_vec_size (%d)",
                          size[SOURCE], size[TARGET]);
    if (config->share_decoder_embeddings && size[TARGET] != config->hidden_size)
        return fail_usage(err, "-share_decoder_embeddings needs -tgt_word_vec_size (%d) to equal -rnn_size (%d)",
                          size[TARGET], config->hidden_size);
    return true;
}

bool model_spec_check(const ModelSpec *config, Error *err)
{
    bool transformer = config->decoder_type == DECODER_TRANSFORMER;
    if (transformer != (config->encoder_type == ENCODER_TRANSFORMER))
        return fail_usage(err, "a Transformer on one side only is not supported; give both -encoder_type transformer "
                               "and -decoder_type transformer");
    return check_range("enc_layers", config->layers[SOURCE], MAX_LAYERS, err) &&
           check_range("dec_layers", config->layers[TARGET], MAX_LAYERS, err) &&
           check_range("rnn_size", config->hidden_size, MAX_WIDTH, err) &&
           check_dropout("dropout", &config->dropout, err) && check_embeddings(config, err) &&
           (transformer ? check_transformer(config, err) : check_lstm(config, err));
}

bool optimizer_config_check(const OptimizerConfig *config, Error *err)
{
    if (!(isfinite(config->learning_rate) && config->learning_rate >= 0))
        return fail_usage(err, "-learning_rate must not be negative");
    if (!(config->adam_beta1 >= 0 && config->adam_beta1 < 1 && config->adam_beta2 >= 0 && config->adam_beta2 < 1))
        return fail_usage(err, "-adam_beta1 and -adam_beta2 must be at least 0 and below 1");
    if (config->decay_method != DECAY_NONE && config->warmup_steps < 1)
        return fail_usage(err, "this -decay_method needs -warmup_steps of 1 or more");
    if (config->start_decay_steps >= 0 && config->decay_steps < 1)
        return fail_usage(err, "-decay_steps must be 1 or more");
    return true;
}

typedef struct Comparison {
    const char *option;
    bool differs;
} Comparison;

static const char *first_difference(const Comparison *comparisons)
{
    while (comparisons->option && !comparisons->differs)
        comparisons++;
    return comparisons->option;
}

static bool stages_differ(const Stages *a, const Stages *b)
{
    bool differ = a->count != b->count;
    for (int i = 0; i < a->count && !differ; i++)
        differ = a->values[i] != b->values[i] || (i > 0 && a->after_step[i] != b->after_step[i]);
    return differ;
}

#define DIFFERS(field) (a->field != b->field)

const char *model_spec_difference(const ModelSpec *a, const ModelSpec *b)
{
    const bool transformer = a->decoder_type == DECODER_TRANSFORMER;
    return first_difference((Comparison[]){
        {"encoder_type", DIFFERS(encoder_type)},
        {"decoder_type", DIFFERS(decoder_type)},
        {"layers", DIFFERS(layers[SOURCE]) || DIFFERS(layers[TARGET])},
        {"rnn_size", DIFFERS(hidden_size)},
        {"word_vec_size", DIFFERS(embedding_size[SOURCE]) || DIFFERS(embedding_size[TARGET])},
        {"position_encoding", DIFFERS(position_encoding)},
        {"position_encoding_type", a->position_encoding && DIFFERS(position_type)},
        {"share_embeddings", DIFFERS(share_embeddings)},
        {"share_decoder_embeddings", DIFFERS(share_decoder_embeddings)},
        {"dropout", stages_differ(&a->dropout, &b->dropout)},
        {"attention_dropout", transformer && stages_differ(&a->attention_dropout, &b->attention_dropout)},
        {"heads", transformer && DIFFERS(heads)},
        {"transformer_ff", transformer && DIFFERS(feed_forward_size)},
        {"pos_ffn_activation_fn", transformer && DIFFERS(activation)},
        {"add_qkvbias", transformer && DIFFERS(attention_bias)},
        {"add_ffnbias", transformer && DIFFERS(feed_forward_bias)},
        {"norm_eps", transformer && DIFFERS(norm_epsilon)},
        {"global_attention", !transformer && DIFFERS(global_attention)},
        {"input_feed", !transformer && DIFFERS(input_feed)},
        {"decoder_start_token", DIFFERS(start_with_eos) || DIFFERS(start_with_pad)},
        {"post_norm", DIFFERS(post_norm)},
        {"unscaled_embeddings", DIFFERS(unscaled_embeddings)},
        {"source_eos", DIFFERS(source_eos)},
        {0},
    });
}

const char *optimizer_config_difference(const OptimizerConfig *a, const OptimizerConfig *b)
{
    const bool adam = a->type == OPTIMIZER_ADAM,
               decays = a->decay_method == DECAY_NONE || a->decay_method == DECAY_NOAMWD;
    return first_difference((Comparison[]){
        {"optim", DIFFERS(type)},
        {"learning_rate", DIFFERS(learning_rate)},
        {"max_grad_norm", DIFFERS(max_grad_norm)},
        {"adam_beta1", adam && DIFFERS(adam_beta1)},
        {"adam_beta2", adam && DIFFERS(adam_beta2)},
        {"decay_method", DIFFERS(decay_method)},
        {"warmup_steps", a->decay_method != DECAY_NONE && DIFFERS(warmup_steps)},
        {"learning_rate_decay", decays && DIFFERS(learning_rate_decay)},
        {"start_decay_steps", decays && DIFFERS(start_decay_steps)},
        {"decay_steps", decays && DIFFERS(decay_steps)},
        {0},
    });
}
