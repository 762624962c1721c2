/* How a preset or a recipe sets the defaults of `train`'s options, by name, without knowing the option parser. */
#pragma once

#include "models/train/config.h"

typedef enum Preset { PRESET_TINY, PRESET_SMALL, PRESET_BASE, PRESET_NONE, PRESET_COUNT = PRESET_NONE } Preset;

/* A -learning_rate below this is meant as Adam's own rate, and not as SGD's or as a schedule's factor. */
#define SMALL_RATE_LIMIT 0.05

typedef struct TrainDefaults {
    /* The caller's options. `set` is only called for one that was not given, and updates the two configs below. */
    const void *options;
    bool (*is_given)(const void *options, const char *name);
    int (*get_int)(const void *options, const char *name);
    void (*set)(const void *options, const char *name, const char *value);

    TrainConfig *config;
    const CheckpointStoreConfig *store;
    Preset preset;
    bool data_block;          /* the data is described by an OpenNMT-py 3.x configuration */
    bool optimizer_given;     /* some option of the optimiser is, other than -learning_rate */
    bool valid_metrics;       /* -valid_metrics names one */
    bool wants_text_noise;    /* the data suits it, and there is no -no_text_noise */
    const ModelHeader *start; /* of -train_from, or NULL */
    const Dataset *dataset;
    Buffer settled; /* the names of the options that have their default, between spaces */
    Buffer chosen;  /* the defaults set since defaults_log, as they would be typed */
} TrainDefaults;

void defaults_free(TrainDefaults *defaults);

bool defaults_given(const TrainDefaults *defaults, const char *name);
/* Adds an option to config->recipe, and sets it unless it was given or settled. The first value for an option holds. */
void defaults_set(TrainDefaults *defaults, const char *name, const char *value);
void defaults_set_number(TrainDefaults *defaults, const char *name, double value);
/* For a default that follows from the given options, and so is no part of the recipe. NULL keeps the usual one. */
void defaults_settle(TrainDefaults *defaults, const char *name, const char *value);
/* Logs `heading` and the defaults that were set, if there are any, and forgets them. */
void defaults_log(TrainDefaults *defaults, const char *heading);

/* NULL if the recipe lacks the option. */
const char *recipe_value(const RunRecipe *recipe, const char *name);

/* The size of the corpora that are trained on, or validated on. Tokens are those of one side. */
int64_t training_size(const Dataset *dataset, BatchUnit unit);
int64_t validation_size(const Dataset *dataset, BatchUnit unit);
