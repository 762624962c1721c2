/* A predictor whose probabilities are a seeded function of the source and the target so far. Linking this file keeps
 * the real one out of a test. It fails the test on any breach of the contract in models/network/predictor.h. */
#pragma once

#include "models/network/predictor.h"
#include "tokenizers/codec.h"

/* The ids of both sides are <unk>, <blank>, <s>, </s>, then the letters from "a" on. */
enum { UNKNOWN = 0, END = 3, FIRST_LETTER = 4, MAX_VOCAB = 30, MAX_SCRIPT_TOKENS = 64 };

typedef struct Script {
    uint64_t seed;
    int vocab_size;
    float end_bias;    /* added to the logit of </s> */
    bool diverged;     /* predict NaN */
    bool failing;      /* fail every call */
    const char *looks; /* NULL, or for each target token the digit of the source token that a head attends to */

    /* Counted by the predictor. */
    int live_histories, starts, attends, widest_start, widest_step;
} Script;

/* The script is read at every call, so a test may change it. There is one predictor at a time. */
Predictor *scripted_predictor(Script *script);
Codec *scripted_codec(int vocab_size);

/* A context stands for a source and a target so far. */
uint64_t script_begin(const Script *script, const int32_t *source, int length);
uint64_t script_follow(uint64_t context, int32_t token);
/* Fills [vocab_size]. */
void script_log_probs(const Script *script, uint64_t context, float *log_probs);
/* Of a target and its </s>. */
float script_score(const Script *script, uint64_t context, const int32_t *target, int length);
