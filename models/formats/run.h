/* RunRecord: what a checkpoint says about the training run that saved it. */
#pragma once

#include "core/base/bytes.h"
#include "data/dataset/augment_config.h"
#include "models/formats/validation.h"

/* SIGNAL stands for every early stop. SCORE is for a step whose validation is among the best. */
typedef enum SaveReason { SAVED_BY_STEP, SAVED_BY_CLOCK, SAVED_BY_SIGNAL, SAVED_BY_SCORE } SaveReason;

/* Steps made under one set of conditions: the kind of device, the batches, and whatever else may change within a run
 * and alters its weights. Equal conditions give equal checkpoints, so only these can tell two branches of a run apart.
 */
typedef struct RunSegment {
    int64_t after_step;
    uint64_t branch; /* a hash of the conditions, and of all the earlier segments */
} RunSegment;

enum { MAX_RUN_SEGMENTS = 64 };

/* Release 0.1.0 recorded no recipe. */
typedef enum RecipeKind { RECIPE_UNRECORDED, RECIPE_PLAIN, RECIPE_FINE_TUNING } RecipeKind;

/* An option of `train`, with its value as it would be typed. */
typedef struct RecipeOption {
    char name[40], value[56];
} RecipeOption;

enum { MAX_RECIPE_OPTIONS = 80 };

/* The defaults that a run began with, and keeps whatever a later ferry would choose. They include those that the
 * command overrode, for a later command that does not. */
typedef struct RunRecipe {
    int kind; /* RecipeKind */
    int count;
    RecipeOption options[MAX_RECIPE_OPTIONS];
} RunRecipe;

/* The rate of the steps after `after_step` falls linearly, and would be zero in the step after `last_step`. All zero
 * for a run without it. */
typedef struct FinalDecay {
    int64_t after_step, last_step;
} FinalDecay;

/* When a run with a final decay ends. All zero for any other run. */
typedef struct RunPlan {
    /* The options that it was made for. */
    double budget;      /* seconds; 0 for none */
    int64_t step_limit; /* -train_steps */
    double decay_fraction;
    int64_t patience; /* -early_stopping if that began the decay, and otherwise 0 */

    FinalDecay decay;      /* with a budget, zero until it begins */
    int64_t patience_from; /* early stopping counts validations from this step: those since the run was extended */
    int64_t warmup_cut;    /* as -warmup_cut; the only member that a run without a final decay has */

    /* Only with a budget. */
    double seconds_used;       /* by all the commands that led to this step, each counted from its start */
    double validation_seconds; /* of the latest one, or 0 */
    bool out_of_time;          /* the run has ended before the decay's last step */
} RunPlan;

/* What resuming needs beyond the tensors. All zero in a checkpoint that ferry did not train. */
typedef struct RunRecord {
    uint64_t id;        /* never 0 for a real run */
    uint64_t parent_id; /* identifies the -train_from checkpoint that the run began with, or 0 */
    int64_t parent_step;
    uint64_t seed;      /* the one given, or drawn */
    uint64_t data_hash; /* of the data set that `data_position` is a place in */
    Span data_position;
    double loss_scale; /* of the latest update in fp16, or 0 */
    const Validation *validations;
    int validation_count;
    bool validation_pending;               /* this step is due a validation, which has not been made */
    int reason;                            /* SaveReason */
    RunSegment segments[MAX_RUN_SEGMENTS]; /* the latest ones */
    int segment_count;
    int64_t generation; /* above that of every run under the prefix that this one replaced with -overwrite */
    RunRecipe recipe;
    AugmentConfig augment;
    RunPlan plan;
} RunRecord;
