/* ModelSpec: the hyperparameters that describe a network. The codec gives the vocabulary sizes and special tokens.
 *
 * To add a model option, add its member here and its row to model_spec_fields, and read it where the layer is built.
 * If OpenNMT-py lacks the option, the row's `since` is one above the highest that a release has. */
#pragma once

#include "models/network/field.h"
#include "tokenizers/batch.h"

typedef enum EncoderType { ENCODER_RNN, ENCODER_BRNN, ENCODER_TRANSFORMER } EncoderType;
typedef enum DecoderType { DECODER_RNN, DECODER_TRANSFORMER } DecoderType;
typedef enum GlobalAttention { ATTENTION_GENERAL, ATTENTION_DOT } GlobalAttention;
typedef enum FeedForwardActivation { FEED_FORWARD_RELU, FEED_FORWARD_GELU, FEED_FORWARD_SILU } FeedForwardActivation;

/* Sinusoidal position encodings. */
typedef enum PositionType {
    POSITIONS_INTERLEAVED,
    POSITIONS_CONCATENATED,
    POSITIONS_MARIAN,    /* laid out as the concatenated ones, with the frequencies of the interleaved ones */
    POSITIONS_MARIAN_F16 /* rounded, as in a model that was saved in float16 with its table */
} PositionType;

enum { MAX_LAYERS = 128, MAX_POSITIONS = 5000 };

/* Enumerations are held as int, for the field table. */
typedef struct ModelSpec {
    /* Kinds and sizes */
    int encoder_type, decoder_type;
    int layers[SIDE_COUNT];
    int embedding_size[SIDE_COUNT];
    int hidden_size;

    /* Embeddings and output layer */
    bool position_encoding;
    int position_type;
    bool unscaled_embeddings;      /* they are not multiplied by the square root of their width */
    bool share_embeddings;         /* source and target */
    bool share_decoder_embeddings; /* target and output layer */

    /* Transformer encoder and decoder */
    int heads, feed_forward_size;
    int activation;
    bool attention_bias, feed_forward_bias;
    bool post_norm; /* each block's result is normalised, rather than its input and each stack's result */
    double norm_epsilon;

    /* LSTM decoder */
    int global_attention;
    int input_feed; /* 0 or 1 */

    /* Training */
    Stages dropout, attention_dropout;
    bool no_activation_dropout;  /* no dropout between the two products of a feed-forward layer */
    bool frozen_start_embedding; /* the embedding of the decoder's start token is not trained */
} ModelSpec;

#define SPEC(name) MEMBER(ModelSpec, name)

extern const Field model_spec_fields[];

/* Refuses what cannot be built or run, naming the options at fault. */
bool model_spec_check(const ModelSpec *spec, Error *err);
