#include "data/score/bootstrap.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 1000, TAIL = SAMPLES / 40 };

/* One system's scores by one metric. */
typedef struct Scores {
    double whole, samples[SAMPLES];
} Scores;

static void resample(const ScoreCounts *counts, size_t sentences, Scores *bleu, Scores *chrf)
{
    ScoreCounts whole = {0};
    for (size_t i = 0; i < sentences; i++)
        score_counts_add(&whole, &counts[i]);
    bleu->whole = bleu_score(&whole.bleu).score;
    chrf->whole = chrf_score(&whole.chrf);

    Random random = {0}; /* the same draws for every system, which is what pairs the test */
    for (int sample = 0; sample < SAMPLES; sample++) {
        ScoreCounts sum = {0};
        for (size_t i = 0; i < sentences; i++)
            score_counts_add(&sum, &counts[random_below(&random, sentences)]);
        bleu->samples[sample] = bleu_score(&sum.bleu).score;
        chrf->samples[sample] = chrf_score(&sum.chrf);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double margin_of(const Scores *scores)
{
    Scores sorted = *scores;
    qsort(sorted.samples, SAMPLES, sizeof *sorted.samples, compare_doubles);
    return (sorted.samples[SAMPLES - 1 - TAIL] - sorted.samples[TAIL]) / 2;
}

/* Ties count as chance. sacreBLEU leaves them out, and so gives identical systems the lowest p. */
static double p_value(const Scores *system, const Scores *baseline)
{
    double mean = 0;
    for (int i = 0; i < SAMPLES; i++)
        mean += fabs(system->samples[i] - baseline->samples[i]) / SAMPLES;
    int as_large = 0;
    for (int i = 0; i < SAMPLES; i++)
        as_large += fabs(system->samples[i] - baseline->samples[i]) - mean >= fabs(system->whole - baseline->whole);
    return (as_large + 1.0) / (SAMPLES + 1);
}

static Estimate estimate(const Scores *system, const Scores *baseline)
{
    return (Estimate){system->whole, margin_of(system), p_value(system, baseline)};
}

Comparison *bootstrap_compare(const ScoreCounts *const *systems, int system_count, size_t sentences)
{
    AUTO_FREE Scores *bleu = mem_alloc(system_count, sizeof *bleu), *chrf = mem_alloc(system_count, sizeof *chrf);
    Comparison *results = mem_alloc(system_count, sizeof *results);
    for (int i = 0; i < system_count; i++) {
        resample(systems[i], sentences, &bleu[i], &chrf[i]);
        results[i] = (Comparison){estimate(&bleu[i], bleu), estimate(&chrf[i], chrf)};
    }
    return results;
}
