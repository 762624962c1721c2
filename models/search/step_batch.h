/* The batch of one search step: a row for each live hypothesis of every running sentence, and the predictor's
 * candidates for them. */
#pragma once

#include "models/network/predictor.h"
#include "models/search/config.h"

#include <stddef.h>

/* Zero it once, and set `count` to 0 to reuse it for the next step. */
typedef struct StepBatch {
    int count;
    size_t capacity;
    History *histories;
    int32_t *tokens, *forced, *wanted;
    float *draws;
    int32_t *ban_offsets, *bans; /* the ids that each row may not choose, packed as in Sentences */
    size_t ban_capacity;

    /* Set by step_batch_predict. */
    int best;
    Prediction prediction;
} StepBatch;

typedef struct Candidate {
    int32_t token;
    float log_prob;
} Candidate;

void step_batch_free(StepBatch *batch);

/* The row reads `token` after `history`. What follows is `forced`, or free if that is NO_ID. */
void step_batch_add(StepBatch *batch, History history, int32_t token, int32_t forced, float draw);
/* Asks for the log-probability of an id, or of none with NO_ID, in the free row last added. */
void step_batch_want(StepBatch *batch, int32_t id);
/* Forbids an id to the row last added. The last id below `output_limit` that a row has left is not taken from it. */
void step_batch_ban(StepBatch *batch, int32_t id, int output_limit);

/* On success the caller owns the histories in `prediction`. Every candidate is below `output_limit`. */
bool step_batch_predict(StepBatch *batch, Predictor *predictor, const SearchConfig *config, int vocab_size,
                        int output_limit, Error *err);

/* Gives a row's allowed candidates, best first, and false after the last. `cursor` starts at 0. */
bool step_batch_next_candidate(const StepBatch *batch, int row, int *cursor, Candidate *candidate);
