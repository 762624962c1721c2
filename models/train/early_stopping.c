#include "models/train/early_stopping.h"

#include "core/base/log.h"

#include <math.h>

EarlyStopping early_stopping_start(int patience, bool on_perplexity, bool on_accuracy)
{
    return (EarlyStopping){patience, on_perplexity, on_accuracy, .best = {0, INFINITY, -INFINITY}};
}

bool early_stopping_reached(const EarlyStopping *stopping)
{
    return stopping->patience > 0 && (stopping->worse >= stopping->patience || stopping->stalled >= stopping->patience);
}

static bool beats(const EarlyStopping *stopping, Validation a, Validation b)
{
    return (!stopping->on_perplexity || a.perplexity < b.perplexity) &&
           (!stopping->on_accuracy || a.accuracy > b.accuracy);
}

void early_stopping_update(EarlyStopping *stopping, Validation validation, bool verbose)
{
    verbose = verbose && stopping->patience > 0;
    if (beats(stopping, validation, stopping->best)) {
        if (verbose && stopping->on_perplexity)
            log_info("Model is improving ppl: %g --> %g.", stopping->best.perplexity, validation.perplexity);
        if (verbose && stopping->on_accuracy)
            log_info("Model is improving acc: %g --> %g.", stopping->best.accuracy, validation.accuracy);
        stopping->best = validation;
        stopping->worse = stopping->stalled = 0;
        return;
    }
    bool worse = beats(stopping, stopping->best, validation);
    int used = worse ? ++stopping->worse : ++stopping->stalled;
    if (verbose)
        log_info("%s patience: %d/%d", worse ? "Decreasing" : "Stalled", stopping->patience - used, stopping->patience);
}

void early_stopping_log_end(const EarlyStopping *stopping)
{
    log_info("Training finished after %s. Early Stop!",
             stopping->worse >= stopping->patience ? "not improving" : "stalled validations");
}
