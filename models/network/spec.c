#include "models/network/spec.h"

enum { MAX_WIDTH = 1 << 16 };

static bool is_transformer(const void *spec)
{
    return ((const ModelSpec *)spec)->decoder_type == DECODER_TRANSFORMER;
}

static bool is_lstm(const void *spec)
{
    return !is_transformer(spec);
}

static bool has_positions(const void *spec)
{
    return ((const ModelSpec *)spec)->position_encoding;
}

static bool has_learned_positions(const void *spec)
{
    return is_transformer(spec) && ((const ModelSpec *)spec)->learned_positions;
}

static bool has_position_bias(const void *spec)
{
    return is_transformer(spec) && ((const ModelSpec *)spec)->position_buckets;
}

/* Checkpoints store the rows in this order. A file's identity is a hash of its bytes, so do not move a row. */
const Field model_spec_fields[] = {
    {"encoder_type", SPEC(encoder_type), "rnn", "an LSTM that reads one way or both, or a Transformer",
     .choices = "rnn brnn transformer", .refused_choices = "mean cnn ggnn"},
    {"decoder_type", SPEC(decoder_type), "rnn", "an LSTM or a Transformer, like the encoder",
     .choices = "rnn transformer", .refused_choices = "cnn transformer_lm"},
    {"post_norm", SPEC(post_norm), .applies = is_transformer, .since = 1},
    {"unscaled_embeddings", SPEC(unscaled_embeddings), .applies = is_transformer, .since = 1},
    {"enc_layers", SPEC(layers[SOURCE]), "2", "layers of the encoder", .min = 1, .max = MAX_LAYERS,
     .shorthand = "layers"},
    {"dec_layers", SPEC(layers[TARGET]), "2", "layers of the decoder", .min = 1, .max = MAX_LAYERS,
     .shorthand = "layers"},
    {"src_word_vec_size", SPEC(embedding_size[SOURCE]), "500", "width of the source embeddings", .min = 1,
     .max = MAX_WIDTH, .shorthand = "word_vec_size"},
    {"tgt_word_vec_size", SPEC(embedding_size[TARGET]), "500", "width of the target embeddings", .min = 1,
     .max = MAX_WIDTH, .shorthand = "word_vec_size"},
    {"hidden_size", SPEC(hidden_size), "500", .min = 1, .max = MAX_WIDTH, .shorthand = "rnn_size"},
    {"position_encoding", SPEC(position_encoding), NULL, "scale the embeddings and add sinusoidal positions"},
    {"position_encoding_type", SPEC(position_type), "SinusoidalInterleaved", "how sines and cosines are laid out",
     .choices = "SinusoidalInterleaved SinusoidalConcat SinusoidalMarian SinusoidalMarianFp16 SinusoidalFairseq",
     .applies = has_positions, .first_ferry_choice = POSITIONS_MARIAN},
    {"share_embeddings", SPEC(share_embeddings), NULL, "one embedding table for both sides; needs -share_vocab"},
    {"share_decoder_embeddings", SPEC(share_decoder_embeddings), NULL,
     "the output layer uses the target embeddings as its weights"},
    {"dropout", SPEC(dropout), "0.3", .training_only = true},
    {"attention_dropout", SPEC(attention_dropout), "0.1", .applies = is_transformer, .training_only = true},

    {"heads", SPEC(heads), "8", "Transformer: attention heads", .min = 1, .max = MAX_WIDTH, .applies = is_transformer},
    {"transformer_ff", SPEC(feed_forward_size), "2048", "Transformer: width of the feed-forward layers", .min = 1,
     .max = MAX_WIDTH, .applies = is_transformer},
    {"pos_ffn_activation_fn", SPEC(activation), "relu", "Transformer: activation of the feed-forward layers",
     .choices = "relu gelu swish gelu_tanh", .refused_choices = "silu gated-gelu", .applies = is_transformer,
     .first_ferry_choice = FEED_FORWARD_SILU},
    {"add_qkvbias", SPEC(attention_bias), "true", "Transformer: biases in attention", .initial_v3 = "false",
     .applies = is_transformer},
    {"add_ffnbias", SPEC(feed_forward_bias), "true", "Transformer: biases in the feed-forward layers",
     .initial_v3 = "false", .applies = is_transformer},
    {"norm_eps", SPEC(norm_epsilon), "1e-6", "Transformer: added to the variance in layer normalisation", .max = 1,
     .applies = is_transformer},
    {"max_relative_positions", SPEC(max_relative_positions), "0",
     "Transformer: each layer learns relative positions up to this distance, as Shaw et al. do; 0 for none",
     .max = MAX_POSITIONS, .applies = is_transformer, .omitted_if_zero = true},
    {"no_activation_dropout", SPEC(no_activation_dropout), .applies = is_transformer, .training_only = true,
     .since = 2},
    {"frozen_start_embedding", SPEC(frozen_start_embedding), .applies = is_transformer, .training_only = true,
     .since = 2},
    {"head_size", SPEC(head_size), "0", "Transformer: width of each head; 0 divides the width among -heads",
     .max = MAX_WIDTH, .applies = is_transformer, .since = 3},
    {"unscaled_attention", SPEC(unscaled_attention), NULL,
     "Transformer: do not divide attention scores by the square root of a head's width", .applies = is_transformer,
     .since = 3},
    {"position_buckets", SPEC(position_buckets), "0",
     "Transformer: buckets of a learned relative position bias, as in T5; 0 for none", .max = MAX_POSITIONS,
     .applies = is_transformer, .since = 3},
    {"position_max_distance", SPEC(position_max_distance), "128",
     "Transformer: tokens this far apart or more share the last of -position_buckets", .min = 1, .max = MAX_POSITIONS,
     .applies = has_position_bias, .since = 3},
    {"rms_norm", SPEC(rms_norm), NULL, "Transformer: RMS normalisation, which has no mean and no bias",
     .applies = is_transformer, .since = 3},
    {"gated_ffn", SPEC(gated_feed_forward), NULL,
     "Transformer: the feed-forward layers multiply their activations by a second projection",
     .applies = is_transformer, .since = 3},
    {"no_output_bias", SPEC(no_output_bias), NULL, "Transformer: no bias in the output layer",
     .applies = is_transformer, .since = 3},
    {"scaled_output", SPEC(scaled_output), NULL,
     "Transformer: divide the output layer's input by the square root of the width", .applies = is_transformer,
     .since = 3},
    {"stack_dropout", SPEC(stack_dropout), NULL,
     "Transformer: -dropout also on the input and the result of the encoder and the decoder", .applies = is_transformer,
     .training_only = true, .since = 3},
    {"overflows_fp16", SPEC(overflows_fp16), NULL,
     "Transformer: on a GPU without bf16, the model trains and translates in fp32, not fp16", .applies = is_transformer,
     .training_only = true, .since = 3},
    {"learned_positions", SPEC(learned_positions), .max = MAX_WIDTH, .applies = is_transformer, .since = 4},
    {"embedding_norm", SPEC(embedding_norm), .applies = has_learned_positions, .since = 4},
    {"source_language_last", SPEC(source_language_last), .applies = is_transformer, .since = 4},

    {"global_attention", SPEC(global_attention), "general", "LSTM: how attention scores a source word",
     .choices = "general dot", .refused_choices = "mlp none", .applies = is_lstm},
    {"input_feed", SPEC(input_feed), "1", "LSTM: 1 feeds each output to the next step", .max = 1, .applies = is_lstm},
    {0},
};

static bool check_dropout(const char *option, const Stages *stages, Error *err)
{
    if (stages->count < 1 || stages->count > MAX_STAGES)
        return fail_usage(err, "-%s takes from 1 to %d values", option, MAX_STAGES);
    for (int i = 0; i < stages->count; i++)
        if (!(stages->values[i] >= 0 && stages->values[i] < 1))
            return fail_usage(err, "-%s is %g, but must be at least 0 and below 1", option, stages->values[i]);
    return true;
}

/* The encoder has half of the buckets for each direction, and half of a direction's buckets are exact distances. */
static bool check_position_bias(const ModelSpec *spec, Error *err)
{
    if (spec->position_buckets < 4)
        return fail_usage(err, "-position_buckets is %d, but must be 0 or at least 4", spec->position_buckets);
    return spec->position_max_distance > spec->position_buckets / 2 ||
           fail_usage(err, "-position_max_distance (%d) must be more than half of -position_buckets (%d)",
                      spec->position_max_distance, spec->position_buckets);
}

static bool check_transformer(const ModelSpec *spec, Error *err)
{
    if (!check_dropout("attention_dropout", &spec->attention_dropout, err))
        return false;
    if (has_position_bias(spec) && !check_position_bias(spec, err))
        return false;
    if (spec->position_buckets && spec->max_relative_positions)
        return fail_usage(err, "-position_buckets and -max_relative_positions exclude each other");
    if ((int64_t)spec->heads * spec->head_size > MAX_WIDTH)
        return fail_usage(err, "-heads %d times -head_size %d is more than %d", spec->heads, spec->head_size,
                          MAX_WIDTH);
    if (!spec->head_size && spec->hidden_size % spec->heads)
        return fail_usage(err, "-heads %d does not divide the width, -rnn_size %d", spec->heads, spec->hidden_size);
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (spec->embedding_size[side] != spec->hidden_size)
            return fail_usage(err, "a Transformer needs -word_vec_size (%d) to equal -rnn_size (%d)",
                              spec->embedding_size[side], spec->hidden_size);
    return (spec->norm_epsilon > 0 && spec->norm_epsilon < 1) || fail_usage(err, "-norm_eps must be between 0 and 1");
}

static bool check_lstm(const ModelSpec *spec, Error *err)
{
    if (spec->layers[SOURCE] != spec->layers[TARGET])
        return fail_usage(
            err, "an LSTM decoder starts from the encoder's layers, so -enc_layers (%d) must equal -dec_layers (%d)",
            spec->layers[SOURCE], spec->layers[TARGET]);
    if (spec->position_type >= POSITIONS_MARIAN)
        return fail_usage(err, "-position_encoding_type %s is for Transformers only",
                          spec->position_type == POSITIONS_FAIRSEQ ? "SinusoidalFairseq" : "SinusoidalMarian");
    if (spec->encoder_type == ENCODER_BRNN && spec->hidden_size % 2)
        return fail_usage(err, "-encoder_type brnn needs an even -rnn_size, not %d", spec->hidden_size);
    return true;
}

static bool check_embeddings(const ModelSpec *spec, Error *err)
{
    const int *size = spec->embedding_size;
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (spec->position_encoding && (size[side] % 2 || size[side] < 4))
            return fail_usage(err, "-position_encoding needs an even -word_vec_size of 4 or more, not %d", size[side]);
    if (spec->share_embeddings && size[SOURCE] != size[TARGET])
        return fail_usage(err, "-share_embeddings needs -src_word_vec_size (%d) to equal -tgt_word_vec_size (%d)",
                          size[SOURCE], size[TARGET]);
    if (spec->share_decoder_embeddings && size[TARGET] != spec->hidden_size)
        return fail_usage(err, "-share_decoder_embeddings needs -tgt_word_vec_size (%d) to equal -rnn_size (%d)",
                          size[TARGET], spec->hidden_size);
    return true;
}

bool model_spec_check(const ModelSpec *spec, Error *err)
{
    const bool transformer = is_transformer(spec);
    if (transformer != (spec->encoder_type == ENCODER_TRANSFORMER))
        return fail_usage(err, "a Transformer on one side only is not supported; give both -encoder_type transformer "
                               "and -decoder_type transformer");
    return fields_check(model_spec_fields, spec, err) && check_dropout("dropout", &spec->dropout, err) &&
           check_embeddings(spec, err) && (transformer ? check_transformer(spec, err) : check_lstm(spec, err));
}
