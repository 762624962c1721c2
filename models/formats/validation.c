#include "models/formats/validation.h"

#include <math.h>
#include <stddef.h>

/* Higher is better; NaN where there is no score. */
static double score_of(const Validation *validation, Metric metric)
{
    if (metric == METRIC_BLEU)
        return validation->has_bleu ? validation->bleu : NAN;
    return metric == METRIC_ACCURACY ? validation->accuracy : -validation->perplexity;
}

static bool is_better(const Validation *a, const Validation *b, Metric metric)
{
    if (score_of(a, metric) != score_of(b, metric))
        return score_of(a, metric) > score_of(b, metric);
    if (a->accuracy != b->accuracy)
        return a->accuracy > b->accuracy;
    return a->perplexity != b->perplexity ? a->perplexity < b->perplexity : a->step < b->step;
}

bool validation_is_among_best(const Validation *history, int count, int64_t step, Metric metric, int best)
{
    const Validation *own = NULL;
    for (int i = 0; i < count; i++)
        if (history[i].step == step)
            own = &history[i];
    if (!own || isnan(score_of(own, metric)))
        return false;
    int better = 0;
    for (int i = 0; i < count; i++)
        better += is_better(&history[i], own, metric);
    return better < best;
}

const Validation *validation_best(const Validation *history, int count, Metric metric)
{
    const Validation *best = NULL;
    for (int i = 0; i < count; i++)
        if (!isnan(score_of(&history[i], metric)) && (!best || is_better(&history[i], best, metric)))
            best = &history[i];
    return best;
}
