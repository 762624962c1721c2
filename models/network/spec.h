/* ModelSpec: the hyperparameters that describe a network. The codec gives the vocabulary sizes and special tokens.
 *
 * To add a model option, add its member here and its row to model_spec_fields, and read it where the layer is built.
 * If OpenNMT-py lacks the option, the row's `since` is one above the highest that a release has. */
#pragma once

#include "core/compute/matrix.h"
#include "models/network/field.h"
#include "tokenizers/batch.h"

typedef enum EncoderType { ENCODER_RNN, ENCODER_BRNN, ENCODER_TRANSFORMER } EncoderType;
typedef enum DecoderType { DECODER_RNN, DECODER_TRANSFORMER } DecoderType;
typedef enum GlobalAttention { ATTENTION_GENERAL, ATTENTION_DOT } GlobalAttention;
typedef enum FeedForwardActivation {
    FEED_FORWARD_RELU,
    FEED_FORWARD_GELU,
    FEED_FORWARD_SILU,
    FEED_FORWARD_GELU_TANH
} FeedForwardActivation;

/* Sinusoidal position encodings. */
typedef enum PositionType {
    POSITIONS_INTERLEAVED,
    POSITIONS_CONCATENATED,
    POSITIONS_MARIAN,     /* laid out as the concatenated ones, with the frequencies of the interleaved ones */
    POSITIONS_MARIAN_F16, /* rounded, as in a model that was saved in float16 with its table */
    POSITIONS_FAIRSEQ     /* the concatenated ones, from FAIRSEQ_FIRST_POSITION on */
} PositionType;

enum { MAX_LAYERS = 128, MAX_POSITIONS = 5000 };
/* fairseq numbers the tokens of a sentence from here, with sinusoids and with learned positions. */
enum { FAIRSEQ_FIRST_POSITION = 2 };

/* Enumerations are held as int, for the field table. */
typedef struct ModelSpec {
    /* Kinds and sizes */
    int encoder_type, decoder_type;
    int layers[SIDE_COUNT];
    int embedding_size[SIDE_COUNT];
    int hidden_size;

    /* Embeddings and output layer */
    int position_type;
    int learned_positions;     /* how many have an embedding; later ones share the last. 0 for none. */
    bool embedding_norm;       /* normalises the sum of a token's embedding and its learned position's */
    bool source_language_last; /* the source's first token, which names its language, is read after its </s> */
    bool position_encoding;
    bool unscaled_embeddings;      /* they are not multiplied by the square root of their width */
    bool share_embeddings;         /* source and target */
    bool share_decoder_embeddings; /* target and output layer */
    bool no_output_bias;
    bool scaled_output; /* the output layer's input is divided by the square root of its width */

    /* Transformer encoder and decoder */
    int heads, feed_forward_size;
    int head_size; /* 0 for hidden_size / heads */
    int activation;
    int position_buckets, position_max_distance; /* of the relative position bias; there is none with 0 buckets */
    int max_relative_positions;                  /* how far Shaw et al.'s relative positions reach; 0 for none */
    bool gated_feed_forward;
    bool unscaled_attention; /* scores are not divided by the square root of the head size */
    bool attention_bias, feed_forward_bias;
    bool post_norm; /* each block's result is normalised, rather than its input and each stack's result */
    bool rms_norm;
    bool overflows_fp16; /* its activations can pass 65,504 */
    double norm_epsilon;

    /* LSTM decoder */
    int global_attention;
    int input_feed; /* 0 or 1 */

    /* Training */
    Stages dropout, attention_dropout;
    bool no_activation_dropout;  /* no dropout between the two products of a feed-forward layer */
    bool frozen_start_embedding; /* the embedding of the decoder's start token is not trained */
    bool stack_dropout;          /* dropout on each stack's input, even without position_encoding, and on its result */
} ModelSpec;

#define SPEC(name) MEMBER(ModelSpec, name)

extern const Field model_spec_fields[];

static inline int model_spec_head_size(const ModelSpec *spec)
{
    return spec->head_size ? spec->head_size : spec->hidden_size / spec->heads;
}

/* `type`, or float32 if the model would overflow it. */
static inline DataType model_spec_safe_type(const ModelSpec *spec, DataType type)
{
    return type == TYPE_F16 && spec->overflows_fp16 ? TYPE_F32 : type;
}

/* Refuses what cannot be built or run, naming the options at fault. */
bool model_spec_check(const ModelSpec *spec, Error *err);
