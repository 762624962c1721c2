/* Defaults that are chosen for a run, by a preset or for fine-tuning, and a record of them for the log. */
#pragma once

#include "cmd/train/settings.h"

/* A -learning_rate below this is meant as Adam's own rate, and not as SGD's or as a schedule's factor. */
#define SMALL_RATE_LIMIT 0.05

typedef struct Recipe {
    const Arguments *arguments;
    Buffer taken; /* as they would be typed, each after a space */
} Recipe;

/* Makes `value` the option's, unless that was given. A flag takes only "true". */
void recipe_take(Recipe *recipe, const char *name, const char *value);
void recipe_take_number(Recipe *recipe, const char *name, double value);

/* Of the corpora that are trained on. Tokens are those of one side. */
int64_t training_size(const Dataset *dataset, BatchUnit unit);

/* The second half of train_settings_resolve, for after defaults have changed. */
bool train_settings_complete(TrainSettings *settings, const Arguments *arguments, Error *err);

/* What does not depend on the data, so that the options can be checked before it is opened. */
void preset_prepare(const TrainSettings *settings, const Arguments *arguments);
/* All of the preset, but for what `start` settles, which may be NULL. Logs it, and what suits it badly. */
void preset_apply(TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start,
                  const Dataset *dataset);
