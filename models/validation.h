/* Scores on the validation set, and how they rank. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Validation {
    int64_t step;
    double perplexity, accuracy;
    bool has_bleu;
    double bleu;
} Validation;

typedef enum Metric { METRIC_PERPLEXITY, METRIC_ACCURACY, METRIC_BLEU } Metric;

/* Whether the validation at `step` is one of the `best` best of a run. Of two equal ones, the earlier is better. */
bool validation_is_among_best(const Validation *history, int count, int64_t step, Metric metric, int best);
