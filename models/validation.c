#include "models/validation.h"

#include <math.h>

/* Higher is better; NaN where there is no score. */
static double merit(const Validation *validation, Metric metric)
{
    if (metric == METRIC_BLEU)
        return validation->has_bleu ? validation->bleu : NAN;
    return metric == METRIC_ACCURACY ? validation->accuracy : -validation->perplexity;
}

bool validation_is_among_best(const Validation *history, int count, int64_t step, Metric metric, int best)
{
    double own = NAN;
    for (int i = 0; i < count; i++)
        if (history[i].step == step)
            own = merit(&history[i], metric);
    int better = 0;
    for (int i = 0; i < count; i++)
        better += merit(&history[i], metric) > own || (merit(&history[i], metric) == own && history[i].step < step);
    return !isnan(own) && better < best;
}
