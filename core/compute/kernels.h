/* The kernel table: the functions that every device implements, and their arguments.
 *
 * Pointers inside the argument structs are to device memory. Calls take effect in order, but may be asynchronous;
 * `wait` synchronises. Matrices are float32 or one 16-bit type that the device has, unless a comment narrows it, and
 * sums are always float32. Kernels are deterministic. On a CPU their results depend on neither the number of threads
 * nor, in the forward kernels, the other sentences in the call. Ops check the shapes; kernels trust them. */
#pragma once

#include "core/compute/device.h"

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

typedef enum Activation { ACT_NONE, ACT_RELU, ACT_GELU, ACT_SILU, ACT_TANH, ACT_GELU_TANH } Activation;

/* ACT_GELU_TANH is x * sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x)): the tanh approximation, rearranged. */
#define GELU_LINEAR 1.5957691216F
#define GELU_CUBIC (0.044715F * GELU_LINEAR)

/* A weight matrix of [outputs, inputs], packed in the type and layout that the device multiplies fastest. For int8 that
 * is the layout of int8.h; inputs and outputs are float32, and each input row is quantised to 255 levels. */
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
    bool training;   /* so a row's last bits may depend on the other rows, as they may when `transposed` */
} LinearArgs;

/* The backward pass of a linear kernel's dropout and activation. The two gradients may be the same matrix. */
typedef struct ActivationGradArgs {
    Matrix output_grad, product_grad;
    Activation activation;
    Matrix saved; /* the output for ReLU, and otherwise the preactivation */
    Dropout dropout;
} ActivationGradArgs;

/* weight_grad += product_grad' * input, in the type of product_grad; bias_grad += its column sums. Either
 * may be NULL. */
typedef struct WeightGradArgs {
    Matrix input, product_grad;
    float *weight_grad, *bias_grad;
} WeightGradArgs;

/* rows[r] = dropout(table[ids[r]] * scale + position_table[positions[r]]). In embed_grad, `table` and `rows` are the
 * gradients, and the table's is accumulated. Tables are float32; in embed, `table` may also be the data of int8
 * Weights. */
typedef struct EmbedArgs {
    Matrix table, rows;
    const int32_t *ids;
    float scale;
    Matrix position_table; /* optional */
    const int32_t *positions;
    Dropout dropout;
} EmbedArgs;

/* Gather and scatter: to[to_rows[i]] = dropout(from[from_rows[i]]) for i < count, converting the type. A NULL index
 * means i itself. No row is written twice. Every CPU can write bfloat16 here, and read it in cached_attention. */
typedef struct MoveArgs {
    Matrix from, to;
    int count;
    const int32_t *from_rows, *to_rows;
    Dropout dropout;
    bool accumulate;
    float scale; /* multiplies the rows, unless it is 0 */
} MoveArgs;

/* output = left * right, element by element. */
typedef struct MultiplyArgs {
    Matrix left, right, output;
    bool accumulate;
} MultiplyArgs;

/* Layer normalisation of float32 rows. Without a bias it is RMS normalisation, which subtracts no mean either. */
typedef struct NormArgs {
    Matrix input, output;
    const float *gain, *bias;
    float epsilon;
} NormArgs;

typedef struct NormGradArgs {
    NormArgs forward; /* with the output's gradient as `output` */
    Matrix input_grad;
    bool accumulate;              /* into input_grad; the other two always do */
    float *gain_grad, *bias_grad; /* the second is NULL if the bias is */
} NormGradArgs;

/* A range of queries, and the range of keys that they attend to: usually one sentence. */
typedef struct AttentionSegment {
    int32_t first_query, queries, first_key, keys;
} AttentionSegment;

/* Which keys each query attends to. Rows are packed, so this takes the place of attention masks. */
typedef struct AttentionRanges {
    const AttentionSegment *segments;
    int count, max_keys;
    bool causal;             /* query i of a segment sees its keys 0 to i */
    const int32_t *key_rows; /* in search, key k is row key_rows[k] of the KV cache */
} AttentionRanges;

/* Head h has the h-th equal slice of the columns. For dropout, its key k is feature h * HEAD_FEATURES + k. */
enum { HEAD_FEATURES = 1 << 16 };

typedef struct AttentionArgs {
    Matrix queries, keys, values, output;
    int heads;
    float scale;
    AttentionRanges ranges;
    Dropout dropout; /* without key_rows only */
    /* With key_rows only, and optional. Every head's weights, float32 [queries, heads * max_keys]: key k of head h is
     * column h * max_keys + k. Columns past a segment's keys are left alone. */
    Matrix weights;
    /* Optional, for self-attention, and added to the scaled scores. Dense float32 [2 * max_keys - 1, heads]: key k of
     * query q has row max_keys - 1 + k - q. With key_rows, a query has the position of its last key. */
    Matrix position_bias;
    /* Optional, for self-attention without a position bias: Shaw et al.'s embeddings, which all heads add to their keys
     * and their values. Dense float32 [2 * reach + 1, head size]: key k of query q has row reach + k - q, or the
     * nearest that exists. */
    Matrix relative_positions;
} AttentionArgs;

/* No two segments share a key. */
typedef struct AttentionGradArgs {
    AttentionArgs forward; /* with the output's gradient as `output` */
    Matrix query_grad, key_grad, value_grad;
    bool accumulate;
    Matrix position_bias_grad, relative_positions_grad; /* optional, and always added to */
} AttentionGradArgs;

/* The gates are [rows, 4 * width] before their activations: input, forget, candidate, output. */
typedef struct LstmArgs {
    Matrix gates, previous_cell, cell, hidden;
} LstmArgs;

typedef struct LstmGradArgs {
    Matrix gates, previous_cell;
    LstmArgs grad; /* reads those of cell and hidden, overwrites the gates' and adds to the previous cell's */
} LstmGradArgs;

/* The loss, the number of correct tokens and the gradient's squared norm, summed on the device over one update. */
typedef struct Totals {
    double loss, correct, gradient_squares;
} Totals;

/* Cross-entropy with label smoothing, as the KL divergence of softmax(logits) from a distribution with 1 - smoothing on
 * the target, 0 on pad_id and equal shares elsewhere. A row is correct when its target has the single highest logit.
 *
 * With a `consistency` above 0, rows 2i and 2i + 1 are two predictions p and q of targets[i], and each counts half in
 * the totals. The gradient is then required. It is that of the mean of their two cross-entropies plus
 * consistency * (KL(p || q) + KL(q || p)) / 2; that last term is left out of the totals. */
typedef struct LossArgs {
    Matrix logits;   /* float32; destroyed */
    Matrix gradient; /* optional; may be the logits */
    const int32_t *targets;
    float smoothing;
    int pad_id; /* or -1 */
    Totals *totals;
    float gradient_scale; /* lifts small gradients into fp16's range */
    float consistency;
} LossArgs;

/* Top-k results: for each row, the `best` likeliest tokens, the lower id first on a tie. Also the log-probability of
 * one `wanted` token, as forced decoding needs. */
typedef struct Choice {
    int best;
    int32_t *ids;          /* [rows, best] */
    float *log_probs;      /* [rows, best] */
    const int32_t *wanted; /* optional; -1 for a row that wants none */
    float *wanted_log_probs;
    int excluded; /* the last this many tokens count in the softmax, but are never chosen */
} Choice;

/* The output layer fused with top-k: chooses from log_softmax(input * weights' + bias), which is never stored. */
typedef struct PredictArgs {
    Matrix input;
    Weights weights;
    const float *bias;
    Choice choice;
} PredictArgs;

/* For ensembles: adds `share` of log_softmax(logits) to a mixture; or adds that share of the probabilities, in log
 * space. */
typedef struct MixArgs {
    Matrix logits, mixture; /* float32 */
    float share;
    bool first, probabilities;
} MixArgs;

/* Top-k or sampling over float32 log-probabilities. With `draws`, uniform random numbers, one token is sampled at
 * `temperature` from those that are not forbidden and pass the top_k and top_p filters, where those are not 0. */
typedef struct ChooseArgs {
    Matrix log_probs;
    Choice choice;
    const float *draws;
    float temperature, top_p;
    int top_k;
    const int32_t *forbidden, *forbidden_offsets;
} ChooseArgs;

/* On a CPU, sum_squares adds up chunks of this many floats, and then the chunks in order. */
enum { SUM_CHUNK = 1 << 14 };

/* One step of Adam, or of SGD if there are no moments, on the gradient times gradient_scale, clipped to max_norm unless
 * that is 0. It zeroes the gradient, and does nothing else when totals->gradient_squares is not finite. */
typedef struct UpdateArgs {
    size_t count;
    float *values, *gradient, *first_moment, *second_moment;
    const Totals *totals;
    float gradient_scale, max_norm, rate;
    double beta1, beta2, epsilon;
    int64_t moment_steps; /* this one included */
} UpdateArgs;

/* One step of Adafactor (Shazeer and Stern, 2018) on one dense matrix, whose gradient g is scaled, clipped and zeroed
 * as in UpdateArgs. The moments are moving averages of the mean of g * g + ADAFACTOR_EPSILON over each row and each
 * column. The direction is g / sqrt(row moment * column moment / mean row moment), scaled down to a root mean square of
 * 1 if it is above that. The values move by `rate` times the direction, times their own root mean square or
 * ADAFACTOR_MIN_RMS, whichever is larger. A vector is one row, which gives each of its elements a moment of its own. */
typedef struct AdafactorArgs {
    int rows, columns;
    float *values, *gradient, *row_moments, *column_moments;
    const Totals *totals;
    float gradient_scale, max_norm, rate;
    float share; /* of this step in the moments */
} AdafactorArgs;

#define ADAFACTOR_EPSILON 1e-30F
#define ADAFACTOR_MIN_RMS 1e-3F

/* A dense matrix within the blocks of an UpdateArgs. */
typedef struct MuonMatrix {
    size_t offset;
    int rows, columns;
} MuonMatrix;

/* One step of Muon (Jordan et al., 2024) on some matrices, whose gradient is scaled, clipped and zeroed as in `update`.
 * The first moment is the momentum. The second is kept as Adam keeps it, so that Adam can take over. Nesterov's
 * direction X is scaled to a norm of 1, and orthogonalised by a Newton-Schulz iteration: with A = X * X', X becomes
 * MUON_LINEAR * X + (MUON_CUBIC * A + MUON_QUINTIC * A * A) * X. The values then move by `rate` times the sum of
 * MUON_RMS * sqrt(max(rows, columns)) * X and weight_decay * values. */
typedef struct MuonArgs {
    UpdateArgs update;          /* without beta1, epsilon and moment_steps */
    const MuonMatrix *matrices; /* in host memory; fastest with the largest first, and equal shapes together */
    int count;
    DataType type; /* of the iteration's operands: float32 or bf16 */
    float weight_decay;
} MuonArgs;

enum { MUON_ITERATIONS = 5 };
#define MUON_MOMENTUM 0.95F
#define MUON_MIN_NORM 1e-12F /* a smaller direction is not scaled up to a norm of 1 */
#define MUON_LINEAR 3.4445F
#define MUON_CUBIC (-4.7750F)
#define MUON_QUINTIC 2.0315F
#define MUON_RMS 0.2F /* about that of Adam's direction, so that one rate serves both */

/* The GPUs, one for each rank, that all-reduce gradients through NCCL. */
typedef struct GpuGroup {
    int rank, ranks;
    char nccl_id[128]; /* made by rank 0, and broadcast to the others */
    /* `wait` polls this. Once it is true, pending all-reduces are aborted and `wait` fails. */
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

    size_t (*weights_size)(const Weights *);
    void (*prepare_weights)(Device *, const Weights *, const float *values);
    void (*linear)(Device *, const LinearArgs *);
    void (*activation_grad)(Device *, const ActivationGradArgs *);
    void (*weight_grad)(Device *, const WeightGradArgs *);

    void (*embed)(Device *, const EmbedArgs *);
    void (*embed_grad)(Device *, const EmbedArgs *);
    void (*move)(Device *, const MoveArgs *);
    void (*multiply)(Device *, const MultiplyArgs *);
    void (*norm)(Device *, const NormArgs *);
    void (*norm_grad)(Device *, const NormGradArgs *);
    void (*attention)(Device *, const AttentionArgs *);
    void (*attention_grad)(Device *, const AttentionGradArgs *);
    void (*cached_attention)(Device *, const AttentionArgs *); /* over a KV cache, through key_rows */
    void (*lstm)(Device *, const LstmArgs *);
    void (*lstm_grad)(Device *, const LstmGradArgs *);

    void (*loss)(Device *, const LossArgs *);
    void (*predict)(Device *, const PredictArgs *);
    void (*mix)(Device *, const MixArgs *);
    void (*choose)(Device *, const ChooseArgs *);

    void (*sum_squares)(Device *, const float *gradient, size_t count, Totals *totals);
    void (*update)(Device *, const UpdateArgs *);
    void (*adafactor)(Device *, const AdafactorArgs *);
    void (*muon)(Device *, const MuonArgs *);
    /* One step of an exponential moving average. */
    void (*blend)(Device *, float *average, const float *values, size_t count, float share_of_values);

    /* GPUs only. Each rank prepares, receives rank 0's nccl_id and joins, which waits for all ranks. */
    bool (*prepare_group)(Device *, GpuGroup *, Error *err);
    bool (*join_group)(Device *, const GpuGroup *, Error *err);
    /* Gradient all-reduce: sums over the group, in place. It runs after earlier calls, and overlaps later ones up to
     * finish_all_reduce, which also sums totals->loss and totals->correct. Every rank makes the same calls. Even
     * without a group, finish_all_reduce reports a failure of the GPU that is known by then. */
    void (*start_all_reduce)(Device *, float *values, size_t count);
    bool (*finish_all_reduce)(Device *, Totals *totals, Error *err);
} Kernels;
