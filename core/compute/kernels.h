/* The kernel table: all that a device has to provide.
 *
 * Pointers inside the argument structs are to device memory. Calls take effect in order, but may return before they
 * have run; only `wait` makes sure. Matrices are float32 or one 16-bit type that the device has, unless a comment
 * narrows it, and sums are always float32. The same call gives the same bits. On a CPU they depend on neither the
 * number of threads nor, in the forward kernels, on the other sentences in the call. Ops check the shapes; kernels
 * trust them. */
#pragma once

#include "core/compute/matrix.h"

#include <stdint.h>

/* The bits that decide whether feature f of row r is kept are dropout_hash(dropout_hash(key ^ row_keys[r]) + f). */
typedef struct Dropout {
    uint32_t threshold; /* kept when the bits are at least this; 0 turns dropout off */
    float scale;        /* of what is kept */
    uint32_t key;
    const uint32_t *row_keys;
} Dropout;

/* Chris Wellons's lowbias32, in place. A macro so that it serves vectors too. */
#define DROPOUT_HASH(x) ((x) ^= (x) >> 16, (x) *= 0x7feb352dU, (x) ^= (x) >> 15, (x) *= 0x846ca68bU, (x) ^= (x) >> 16)

static inline uint32_t dropout_hash(uint32_t x)
{
    return DROPOUT_HASH(x);
}

typedef enum Activation { ACT_NONE, ACT_RELU, ACT_GELU, ACT_SILU, ACT_TANH } Activation;

/* A matrix of [outputs, inputs], in the type and the layout that the device multiplies fastest. In int8,
 * that is core/compute/int8.h's; the matrices beside it are float32, and each row of an input is rounded to 255 levels.
 */
typedef struct Weights {
    void *data;
    int outputs, inputs;
    DataType type;
    bool trainable; /* prepared for transposed use too */
} Weights;

/* output = dropout(activation(input * weights' + bias)) + residual, with the input rounded to the weights' type. */
typedef struct LinearArgs {
    Matrix input, output;
    Weights weights;
    bool transposed; /* multiplies by the weights rather than weights': the gradient of the input */
    const float *bias;
    Activation activation;
    Matrix preactivation; /* optional result */
    Dropout dropout;
    Matrix residual; /* may be the output itself */
} LinearArgs;

/* Back through a linear kernel's dropout and activation. The two gradients may be one matrix. */
typedef struct ActivationGradArgs {
    Matrix output_grad, product_grad;
    Activation activation;
    Matrix saved; /* the output for ReLU, and otherwise the preactivation */
    Dropout dropout;
} ActivationGradArgs;

/* weight_grad += product_grad' * input, in the type of product_grad; bias_grad += its column sums. */
typedef struct WeightGradArgs {
    Matrix input, product_grad;
    float *weight_grad, *bias_grad;
} WeightGradArgs;

/* rows[r] = dropout(table[ids[r]] * scale + position_table[positions[r]]). Backward, `table` and `rows` are the
 * gradients, and the table's is added to. The tables are float32; or forward, `table` is the data of int8 Weights. */
typedef struct EmbedArgs {
    Matrix table, rows;
    const int32_t *ids;
    float scale;
    Matrix position_table; /* optional */
    const int32_t *positions;
    Dropout dropout;
} EmbedArgs;

/* to[to_rows[i]] = dropout(from[from_rows[i]]) for i < count, converting the type. A NULL index means i itself.
 * No row is written twice. */
typedef struct MoveArgs {
    Matrix from, to;
    int count;
    const int32_t *from_rows, *to_rows;
    Dropout dropout;
    bool accumulate;
} MoveArgs;

/* Layer normalisation of float32 rows. */
typedef struct NormArgs {
    Matrix input, output;
    const float *gain, *bias;
    float epsilon;
} NormArgs;

typedef struct NormGradArgs {
    NormArgs forward; /* with the output's gradient as `output` */
    Matrix input_grad;
    bool accumulate; /* into input_grad; the other two always do */
    float *gain_grad, *bias_grad;
} NormGradArgs;

/* A run of queries, and the run of keys that they attend to. */
typedef struct AttentionSegment {
    int32_t first_query, queries, first_key, keys;
} AttentionSegment;

/* Which keys each query sees. This stands in for masks. */
typedef struct AttentionRanges {
    const AttentionSegment *segments;
    int count, most_keys;
    bool causal;             /* query i of a segment sees its keys 0 to i */
    const int32_t *key_rows; /* in search, key k is row key_rows[k] of a cache */
} AttentionRanges;

/* Head h has the h-th equal slice of the columns. For dropout, its key k is feature h * HEAD_FEATURES + k. */
enum { HEAD_FEATURES = 1 << 16 };

typedef struct AttentionArgs {
    Matrix queries, keys, values, output;
    int heads;
    float scale;
    AttentionRanges ranges;
    Dropout dropout; /* without key_rows only */
    /* With key_rows only, and optional. Every head's weights, float32 [queries, heads * most_keys]: key k of head h is
     * column h * most_keys + k. Columns past a segment's keys are left alone. */
    Matrix weights;
} AttentionArgs;

/* No two segments share a key. */
typedef struct AttentionGradArgs {
    AttentionArgs forward; /* with the output's gradient as `output` */
    Matrix query_grad, key_grad, value_grad;
    bool accumulate;
} AttentionGradArgs;

/* The gates are [rows, 4 * width] before their activations: input, forget, candidate, output. */
typedef struct LstmArgs {
    Matrix gates, previous_cell, cell, hidden;
} LstmArgs;

typedef struct LstmGradArgs {
    Matrix gates, previous_cell;
    LstmArgs grad; /* reads those of cell and hidden, overwrites the gates' and adds to the previous cell's */
} LstmGradArgs;

/* Running sums of one update. They stay on the device until it is over. */
typedef struct Totals {
    double loss, correct, gradient_squares;
} Totals;

/* The divergence of softmax(logits) from 1 - smoothing on the target, nothing on pad_id and equal shares elsewhere.
 * A row is correct when its target beats every other word. */
typedef struct LossArgs {
    Matrix logits;   /* float32; destroyed */
    Matrix gradient; /* optional; may be the logits */
    const int32_t *targets;
    float smoothing;
    int pad_id; /* or -1 */
    Totals *totals;
    float gradient_scale; /* lifts small gradients into fp16's range */
} LossArgs;

/* For each row, the `best` likeliest words, the lower id first on a tie; and the one that is `wanted`. */
typedef struct Choice {
    int best;
    int32_t *ids;          /* [rows, best] */
    float *log_probs;      /* [rows, best] */
    const int32_t *wanted; /* optional; -1 for a row that wants none */
    float *wanted_log_probs;
} Choice;

/* Chooses from log_softmax(input * weights' + bias), which is never stored. */
typedef struct PredictArgs {
    Matrix input;
    Weights weights;
    const float *bias;
    Choice choice;
} PredictArgs;

/* Adds `share` of log_softmax(logits) to a mixture; or adds that share of the probabilities, in log space. */
typedef struct MixArgs {
    Matrix logits, mixture; /* float32 */
    float share;
    bool first, probabilities;
} MixArgs;

/* Chooses from float32 log-probabilities as they are. With `draws`, the one choice is sampled: at `temperature`, from
 * the words that are not forbidden, are among the top_k and are needed to reach top_p, where those are not 0. */
typedef struct ChooseArgs {
    Matrix log_probs;
    Choice choice;
    const float *draws;
    float temperature, top_p;
    int top_k;
    const int32_t *forbidden, *forbidden_offsets;
} ChooseArgs;

/* One step of Adam, or without moments of SGD, on the gradient times gradient_scale, clipped to max_norm unless that
 * is 0. It zeroes the gradient, and does nothing else when totals->gradient_squares is not finite. */
typedef struct UpdateArgs {
    size_t count;
    float *values, *gradient, *first_moment, *second_moment;
    const Totals *totals;
    float gradient_scale, max_norm, rate;
    double beta1, beta2, epsilon;
    int64_t moment_steps; /* this one included */
} UpdateArgs;

/* The GPUs of a team, one for each process, that sum gradients among themselves. */
typedef struct GpuGroup {
    int rank, ranks;
    char nccl_id[128]; /* made at rank 0, for the others to find it by */
    /* `wait` keeps asking this, and once it is true gives up the sums and fails. */
    bool (*is_broken)(void *context);
    void *context;
} GpuGroup;

typedef struct Kernels {
    void *(*allocate)(Device *, size_t bytes); /* NULL when memory has run out */
    void (*release)(Device *, void *memory);
    void (*zero)(Device *, void *memory, size_t bytes);
    void (*copy)(Device *, void *to, const void *from, size_t bytes);
    void (*upload)(Device *, void *to, const void *host, size_t bytes);     /* `host` is free again at once */
    void (*download)(Device *, void *host, const void *from, size_t bytes); /* `host` is filled after `wait` */
    bool (*wait)(Device *, Error *err); /* reports any failure since the last wait */
    void (*close)(Device *);

    size_t (*weights_size)(const Weights *);
    void (*prepare_weights)(Device *, const Weights *, const float *values);
    void (*linear)(Device *, const LinearArgs *);
    void (*activation_grad)(Device *, const ActivationGradArgs *);
    void (*weight_grad)(Device *, const WeightGradArgs *);

    void (*embed)(Device *, const EmbedArgs *);
    void (*embed_grad)(Device *, const EmbedArgs *);
    void (*move)(Device *, const MoveArgs *);
    void (*norm)(Device *, const NormArgs *);
    void (*norm_grad)(Device *, const NormGradArgs *);
    void (*attention)(Device *, const AttentionArgs *);
    void (*attention_grad)(Device *, const AttentionGradArgs *);
    void (*cached_attention)(Device *, const AttentionArgs *);
    void (*lstm)(Device *, const LstmArgs *);
    void (*lstm_grad)(Device *, const LstmGradArgs *);

    void (*loss)(Device *, const LossArgs *);
    void (*predict)(Device *, const PredictArgs *);
    void (*mix)(Device *, const MixArgs *);
    void (*choose)(Device *, const ChooseArgs *);

    void (*sum_squares)(Device *, const float *gradient, size_t count, Totals *totals);
    void (*update)(Device *, const UpdateArgs *);
    void (*blend)(Device *, float *average, const float *values, size_t count, float share_of_values);

    /* GPUs only. Each rank prepares, gets rank 0's ticket and joins, which waits for them all. */
    bool (*prepare_group)(Device *, GpuGroup *, Error *err);
    bool (*join_group)(Device *, const GpuGroup *, Error *err);
    /* Sums over the circle, in place: after the calls before it, but alongside those that follow, up to finish_sums.
     * That sums the loss and the correct words too. Every rank makes the same calls. With a circle or without, it fails
     * if the GPU is known by now to have failed. */
    void (*start_sum)(Device *, float *values, size_t count);
    bool (*finish_sums)(Device *, Totals *totals, Error *err);
} Kernels;
