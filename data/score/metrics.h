/* BLEU and chrF, from counts that are summed over a corpus. The scores are sacreBLEU's defaults, from 0 to 100. */
#pragma once

#include <stdint.h>

enum { BLEU_ORDERS = 4, CHRF_ORDERS = 6 };

/* The arrays are by n-gram order, from 1. */
typedef struct BleuCounts {
    int64_t predicted[BLEU_ORDERS], matched[BLEU_ORDERS];
    int64_t reference_length;
} BleuCounts;

typedef struct ChrfCounts {
    int64_t predicted[CHRF_ORDERS], reference[CHRF_ORDERS], matched[CHRF_ORDERS];
} ChrfCounts;

typedef struct ScoreCounts {
    BleuCounts bleu;
    ChrfCounts chrf;
} ScoreCounts;

void score_counts_add(ScoreCounts *sum, const ScoreCounts *counts);

typedef struct Bleu {
    double score;
    double precisions[BLEU_ORDERS];
    double brevity_penalty;
} Bleu;

/* An order with no match is smoothed as mteval does it. */
Bleu bleu_score(const BleuCounts *counts);
/* With a beta of 2. */
double chrf_score(const ChrfCounts *counts);
