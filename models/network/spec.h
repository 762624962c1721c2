/* What a model and its optimiser are, as plain values. Enumerations are held as int, for the option tables. */
#pragma once

#include "tokenizers/batch.h"

#include "core/base/error.h"
#include "models/search/config.h"

typedef enum EncoderType { ENCODER_RNN, ENCODER_BRNN, ENCODER_TRANSFORMER } EncoderType;
typedef enum DecoderType { DECODER_RNN, DECODER_TRANSFORMER } DecoderType;
typedef enum GlobalAttention { ATTENTION_GENERAL, ATTENTION_DOT } GlobalAttention;
/* Marian's are laid out as the concatenated ones, with the frequencies of the interleaved ones. A model that was
 * saved in 16 bits with its table has them rounded. */
typedef enum PositionType {
    POSITIONS_INTERLEAVED,
    POSITIONS_CONCATENATED,
    POSITIONS_MARIAN,
    POSITIONS_MARIAN_F16
} PositionType;
typedef enum FeedForwardActivation { FEED_FORWARD_RELU, FEED_FORWARD_GELU, FEED_FORWARD_SILU } FeedForwardActivation;

enum { MAX_LAYERS = 128, MAX_POSITIONS = 5000, MAX_STAGES = 16 };

/* A value that changes during training: values[i] holds for the steps after after_step[i]. */
typedef struct Stages {
    int count;
    double values[MAX_STAGES];
    int64_t after_step[MAX_STAGES];
} Stages;

typedef struct ModelSpec {
    int encoder_type, decoder_type;
    int layers[SIDE_COUNT];
    int embedding_size[SIDE_COUNT];
    int hidden_size;
    bool position_encoding;
    int position_type;
    bool share_embeddings;         /* source and target */
    bool share_decoder_embeddings; /* target and output layer */
    Stages dropout, attention_dropout;

    /* Transformer */
    int heads, feed_forward_size;
    int activation;
    bool attention_bias, feed_forward_bias;
    double norm_epsilon;

    /* LSTM */
    int global_attention;
    bool input_feed;

    /* The first token that the decoder reads is </s> rather than <s>. */
    bool start_with_eos;

    SearchDefaults search;

    /* Only `ferry import` sets these. */
    bool pretrained;          /* so training from it is fine-tuning */
    bool post_norm;           /* each block's result is normalised, rather than its input and each stack's result */
    bool unscaled_embeddings; /* they are not multiplied by the root of their width */
    bool source_eos;          /* the encoder reads </s> after each sentence */
    bool start_with_pad;      /* the first token that the decoder reads is <blank> */
} ModelSpec;

typedef enum OptimizerType { OPTIMIZER_SGD, OPTIMIZER_ADAM } OptimizerType;
typedef enum DecayMethod { DECAY_NONE, DECAY_NOAM, DECAY_NOAMWD, DECAY_RSQRT } DecayMethod;

#define ADAM_EPSILON 1e-9

typedef struct OptimizerConfig {
    int type;
    double learning_rate, max_grad_norm, adam_beta1, adam_beta2;
    int decay_method;
    double learning_rate_decay;
    int64_t warmup_steps, start_decay_steps, decay_steps; /* start_decay_steps < 0: never */
} OptimizerConfig;

double stages_value(const Stages *stages, int64_t step);

/* The first token that the decoder reads. */
const char *model_start_token(const ModelSpec *config);
/* Whether OpenNMT-py can run the model. */
bool model_spec_is_opennmt(const ModelSpec *config);

/* Refuse what cannot be built or run, naming the options at fault. */
bool model_spec_check(const ModelSpec *config, Error *err);
bool optimizer_config_check(const OptimizerConfig *config, Error *err);

/* The name of the first option that differs in a way that matters, or NULL. */
const char *model_spec_difference(const ModelSpec *a, const ModelSpec *b);
const char *optimizer_config_difference(const OptimizerConfig *a, const OptimizerConfig *b);
