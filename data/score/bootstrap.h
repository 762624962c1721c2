/* Paired bootstrap resampling (Koehn, 2004), as in sacreBLEU: how much scores owe to the choice of test sentences. */
#pragma once

#include "data/score/metrics.h"

#include <stddef.h>

typedef struct Estimate {
    double score;
    double margin; /* half the width of the 95% confidence interval */
    double p;      /* the probability of so large a difference from the baseline by chance; 1 for equal counts */
} Estimate;

typedef struct Comparison {
    Estimate bleu, chrf;
} Comparison;

/* Each system has the counts of the same `sentences`, at least one. The first is the baseline. The samples are the same
 * on every call. The caller frees the result, which has an element for each system. */
Comparison *bootstrap_compare(const ScoreCounts *const *systems, int system_count, size_t sentences);
