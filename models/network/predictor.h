/* The interface between search and a model or an ensemble: it gives the likeliest next tokens, and owns the KV cache.
 * No result depends on the other sentences in a call, or on the number of threads. */
#pragma once

#include "tokenizers/batch.h"

#include "core/base/error.h"

#include <stddef.h>

typedef struct Model Model;
typedef struct Predictor Predictor;

/* A source sentence and the target tokens read so far. Extending one copies nothing and leaves it usable. */
typedef int32_t History;

/* The models share a device and vocabularies, and outlive the predictor. An ensemble takes the mean of the
 * log-probabilities, or the logarithm of the mean probability. */
Predictor *predictor_create(Model *const *models, int count, bool average_probabilities);
void predictor_free(Predictor *predictor);
/* The KV cache and the other state that search keeps for a source token, if every hypothesis has a token for it. */
size_t predictor_bytes_per_token(const Model *model, int beam_size);

/* Encodes sentences of 1 to MAX_POSITIONS tokens, and gives each an empty history. */
bool predictor_start(Predictor *predictor, const Sentences *sources, History *histories, Error *err);
/* Each history that start or step gave out is released once. Memory goes back when nothing descends from it. */
void predictor_release(Predictor *predictor, History history);

/* Draws from the softmax of log-probability / temperature, cut first to top_p's share and then to the top_k best. */
typedef struct Sampling {
    float temperature;
    int top_k;           /* 0 for no cut */
    float top_p;         /* 0 for no cut */
    const float *draws;  /* [count], uniform in [0, 1) */
    Sentences forbidden; /* for each row, the ids that it must not draw */
} Sampling;

/* Rows of one source sentence should be neighbours: they then share the reading of its encoding. */
typedef struct Query {
    int count;
    const History *histories; /* each shorter than MAX_POSITIONS */
    const int32_t *tokens;    /* the next token of each; ignored for an empty history, which reads the start token */
    int best;                 /* candidates wanted for each row: 1 to the number of ids not excluded */
    const int32_t *wanted;    /* NULL, or for each row an id whose log-probability is wanted, or -1 */
    const Sampling *sampling; /* if set, `best` is 1 and the candidate is drawn; its log-probability is untempered */
    int excluded;             /* the last this many ids are never candidates */
} Query;

/* The arrays last until the predictor's next start, step, score or attend. */
typedef struct Prediction {
    const History *histories;      /* [count], each extended by its token */
    const int32_t *ids;            /* [count, best], best first, and the lower id first on a tie */
    const float *log_probs;        /* [count, best] */
    const float *wanted_log_probs; /* [count] */
} Prediction;

/* On failure no history has been given out. */
bool predictor_step(Predictor *predictor, const Query *query, Prediction *prediction, Error *err);

/* The log-probability of each target, of under MAX_POSITIONS tokens, with its </s>. */
bool predictor_score(Predictor *predictor, const Batch *batch, float *log_probs, Error *err);

/* What the decoders attend to while they are forced through a target. Row t is from the step that predicts target
 * token t. The arrays last as a Prediction's do. */
typedef struct Attended {
    const float *weights; /* [target tokens + 1, heads, source tokens] */
    const float *depths;  /* [heads]: the share of its decoder's layers that a head's output has been through */
} Attended;

/* Those that attend to the source: model by model, and layer by layer. */
int predictor_heads(const Predictor *predictor);
/* For a batch of one pair. */
bool predictor_attend(Predictor *predictor, const Batch *pair, Attended *attended, Error *err);
