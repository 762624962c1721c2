/* An encoder-decoder network. Its architecture is three functions: declare, encode and decode.
 * One definition serves training, scoring and search. */
#pragma once

#include "models/network/parameters.h"
#include "models/network/spec.h"
#include "tokenizers/codec.h"

/* What a decoder reads besides its tokens. Each kind is a list of tensors of one width. */
typedef enum StateKind {
    STATE_MEMORY,   /* a row for each source token, made by encode */
    STATE_CARRY,    /* the recurrent state of each sentence or hypothesis, made by encode and replaced by decode */
    STATE_KV_CACHE, /* in search: keys and values for each target token so far, appended by decode */
    STATE_KINDS
} StateKind;

typedef struct StateShape {
    int count, width;
} StateShape;

typedef struct State {
    Tensor **tensors[STATE_KINDS];
} State;

/* Training gives the decoder whole targets. Search gives it a one-token "sentence" for each hypothesis. */
typedef struct Decoding {
    Tokens tokens;
    State state;
    AttentionRanges source, target; /* into the memory, and into the cache or else the tokens themselves */
    const int32_t *cache_rows;      /* in search: where each token's row goes */
    Matrix attention;               /* optional, for one whole target: as in model_force */
    /* With whole targets, how the memory's rows divide into sentences. */
    const Layout *source_layout;
} Decoding;

typedef struct Model Model;

typedef struct Architecture {
    /* Declares the parameters, in PyTorch's order, and sets the model's last fields. It is the only list of tensors. */
    void (*declare)(Model *model);
    void (*encode)(Pass *p, const Model *model, Tokens source, State *state);
    /* Hidden rows, one for each token. Projecting them onto the vocabulary is left to the loss or the search. */
    Tensor *(*decode)(Pass *p, const Model *model, const Decoding *decoding);
} Architecture;

extern const Architecture transformer_architecture, lstm_architecture;

struct Model {
    ModelSpec spec;
    const Architecture *architecture;
    int vocab_size[SIDE_COUNT];
    Template templates[SIDE_COUNT];
    int32_t pad_id;
    bool has_target_prompt; /* every target begins with a language token, which is given and so is not scored */
    float dropout, attention_dropout; /* the current rates */

    Parameters parameters;
    DataType precision; /* of its tensors, which are float32 between weights in int8 */
    Parameter *embeddings[SIDE_COUNT];
    Matrix position_tables[SIDE_COUNT]; /* absent without position_encoding */
    int *ready_positions;               /* how many of their rows have been filled */
    Projection output;
    void *layers; /* the architecture's own */
    StateShape state_shapes[STATE_KINDS];
    int attending_layers, attending_heads; /* the decoder's layers that attend to the source, and the heads of each */
};

/* Declares the model, but gives it no device memory yet. */
Model *model_create(const ModelSpec *spec, const Codec *codec, Error *err);

/* Which parts training leaves as they are, as OpenNMT-py divides them. */
typedef struct Frozen {
    bool layers[SIDE_COUNT];     /* the encoder or decoder, without its embeddings */
    bool embeddings[SIDE_COUNT]; /* and all that shares the table */
} Frozen;

/* Call it before model_allocate. */
void model_freeze(Model *model, const Frozen *frozen);
/* Unless `training`, every parameter is frozen. */
bool model_allocate(Model *model, Device *device, DataType precision, bool training, Error *err);
/* Random weights, as in OpenNMT-py 1.2. Each tensor gets PyTorch's default; or U(-bound, bound) if `bound` is not 0;
 * or, with `glorot`, Glorot's uniform distribution if it is a matrix. */
bool model_initialize(Model *model, double bound, bool glorot, uint64_t key, Error *err);
void model_free(Model *model);

/* Computes the encodings of positions 0 to count - 1. Encoding and teacher forcing call it, but decoding a step does
 * not. Threads may share a model only within the positions already computed. */
void model_prepare_positions(const Model *model, int count);

/* Each sentence of `queries` attends to the same sentence of `keys`. */
AttentionRanges ranges_by_sentence(Pass *p, const Layout *queries, const Layout *keys, bool causal);

/* The sentences with the template's tokens around each. They last as long as the pass. */
Sentences apply_template(Pass *p, Template template, const Sentences *sentences);
/* Takes sources with their template applied. `first_sentence` is the batch's place within its update, which keeps
 * dropout the same however that is split. */
State model_encode(Pass *p, const Model *model, const Sentences *sources, int first_sentence, const Layout **layout);

/* The result of teacher forcing: a hidden row and its label for each target token, and for the end token. */
typedef struct Forced {
    Tensor *hidden;
    const int32_t *next_ids; /* device */
} Forced;

/* For a batch of one pair, `attention` may be float32 [target tokens + 1, attending layers * heads * source tokens with
 * template]. It gets the weights that each head gives the source; row t is from the step that predicts target token t.
 */
Forced model_force(Pass *p, const Model *model, const Batch *batch, int first_sentence, Matrix attention);

/* Adds the batch's loss to `totals` on the device and, in training, its gradient to the parameters'. */
void model_loss(Pass *p, const Model *model, const Batch *batch, int first_sentence, float smoothing, Totals *totals);
