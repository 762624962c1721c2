/* Beam search for one sentence, a token at a time, as in OpenNMT-py 1.2; or independent samples. Greedy search is a
 * beam of one. */
#pragma once

#include "models/search/constraints.h"
#include "tokenizers/encode.h"

/* What all sentences share: a SearchConfig, and what it means for one vocabulary. */
typedef struct SearchRules {
    SearchConfig config;
    int vocab_size;
    int32_t end, unknown;
    bool *exempt; /* by id, for config.exempt_tokens */
    Banned banned;
    int32_t output_limit; /* the ids from this one on are banned too */
    /* NULL, or the target vocabulary. Then a search that reaches its length limit without looping goes on, up to
     * `longest` tokens. */
    const Vocab *vocab;
    int longest;
} SearchRules;

/* What it points to must outlive the search. */
typedef struct BeamStart {
    History history; /* empty; the beam releases it */
    const EncodedLine *source;
    const int32_t *prefix; /* forced */
    int prefix_length;
    int n_best;      /* at most the beam size */
    uint64_t number; /* with the seed, decides what sampling draws */
    /* Each result meets them, unless the length limit is too low or the search samples. They widen the beam. */
    Constraints constraints;
    bool ban_unknown; /* even if the config does not */
} BeamStart;

typedef struct Beam Beam;

/* A beam is reused for sentence after sentence. The rules and the predictor outlive it. */
Beam *beam_create(const SearchRules *rules, Predictor *predictor);
void beam_free(Beam *beam);

void beam_start(Beam *beam, const BeamStart *start);
/* Adds a row for each live hypothesis. */
void beam_add_rows(Beam *beam, StepBatch *batch);
/* Takes the predictions for those rows, and their histories. */
void beam_advance(Beam *beam, const StepBatch *batch);
bool beam_is_finished(const Beam *beam);
/* Cancels the search. */
void beam_stop(Beam *beam);

typedef struct BeamResult {
    float score, log_prob; /* after the length penalty, and before */
    int length;            /* without </s> */
    int32_t *ids;          /* a copy, which the caller may change */
    bool capped;           /* it ended at the length limit, not with </s> */
} BeamResult;

/* For a rank below n_best; the ids last until the next call. Where a tiny vocabulary allows fewer translations than
 * that, the rest are empty and score minus infinity. */
BeamResult beam_result(Beam *beam, int rank);
