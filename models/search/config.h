/* The settings of beam search and sampling. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

/* PENALTY_PATIENT_AVERAGE scores as PENALTY_AVERAGE does, and lets a longer hypothesis catch up before it stops. */
typedef enum LengthPenalty { PENALTY_NONE, PENALTY_WU, PENALTY_AVERAGE, PENALTY_PATIENT_AVERAGE } LengthPenalty;
/* Their names, in options and in checkpoints. */
#define PENALTY_CHOICES "none wu avg patient_avg"

enum { MAX_BEAM_SIZE = 1000, MAX_ALPHA = 10 };

/* How a model asks to be searched, where the user does not say. Zero asks for nothing. */
typedef struct SearchDefaults {
    int beam_size;
    bool has_penalty;
    int length_penalty; /* LengthPenalty */
    double alpha;
} SearchDefaults;

bool search_defaults_exist(const SearchDefaults *defaults);
/* Replaces those of `defaults` that `newer` has. */
void search_defaults_update(SearchDefaults *defaults, const SearchDefaults *newer);

/* Lengths are in tokens, and count neither </s> nor a forced prefix. */
typedef struct SearchConfig {
    int beam_size; /* when sampling, the number of independent samples */
    int n_best;
    int min_length;
    int max_length;          /* 0 lets each sentence's own length decide */
    double max_length_ratio; /* if positive, n source tokens give at most this times n, plus 5 */
    int length_penalty;      /* LengthPenalty */
    double alpha;
    double ratio; /* if positive, the expected ratio of target to source length, for OpenNMT-py's other way to stop */

    bool ban_unknown;
    int blocked_ngram;                /* no run of this many tokens occurs twice; 0 for off */
    const char *const *exempt_tokens; /* a run that holds one of these may repeat */
    int exempt_count;

    int top_k;    /* above 1, sample among so many tokens; -1, among all */
    double top_p; /* if positive, sample among the best tokens that have this much of the probability */
    double temperature;
    uint64_t seed;
} SearchConfig;

/* Refuses values that contradict each other, naming the options. The beam size may still be 0, for unset. */
bool search_config_check(const SearchConfig *config, Error *err);

bool search_samples(const SearchConfig *config);
/* The most tokens that a translation of `source_length` tokens may have. */
int search_length_limit(const SearchConfig *config, int source_length);
/* What divides the log-probability of a hypothesis of `length` tokens, <s> and </s> included. */
float search_length_penalty(const SearchConfig *config, int length);
