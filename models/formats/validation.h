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

typedef enum Metric { METRIC_PERPLEXITY, METRIC_ACCURACY, METRIC_BLEU, METRIC_COUNT } Metric;

/* Whether the validation at `step` is one of the `best` best of a run. A tie goes to the higher accuracy, then to
 * the lower perplexity, and then to the earlier step. */
bool validation_is_among_best(const Validation *history, int count, int64_t step, Metric metric, int best);
/* NULL if none has that score. */
const Validation *validation_best(const Validation *history, int count, Metric metric);
