/* The inputs of a training run: its hyperparameters, and the data, device and storage that it uses. */
#pragma once

#include "core/compute/device.h"
#include "core/distributed/process_group.h"
#include "data/dataset/batcher.h"
#include "models/train/checkpoints/store.h"
#include "models/train/metrics/writer.h"

typedef enum ResetOptimizer { RESET_NONE, RESET_ALL, RESET_STATES, RESET_KEEP_STATES } ResetOptimizer;

/* Plain values, the same at every rank. */
typedef struct TrainConfig {
    /* With a checkpoint to start from, that gives the model; and the optimiser too, unless `reset_optim` is all or
     * keep_states or the checkpoint has no training state. */
    ModelSpec spec;
    OptimizerConfig optimizer;
    int reset_optim;
    RunRecipe recipe;
    bool override_dropout; /* the rates above apply even with a checkpoint to start from */
    Frozen frozen;
    SearchDefaults search; /* those that are set replace the checkpoint's */
    double param_init;
    bool param_init_glorot;
    int64_t seed; /* 0 or less: draw one */
    DataType precision;
    double max_memory; /* in MB; 0 for what the device has */

    BatchConfig batches, valid_batches;
    AugmentConfig augment;
    double both_directions; /* the share of the steps, at the start, in which half the pairs are swapped */
    Stages accum_count;     /* for each rank */
    int normalization;      /* BatchUnit */
    double label_smoothing;
    double consistency_weight; /* 0: each pair goes through the model once */
    double average_decay;
    int64_t average_every;

    int64_t train_steps;   /* 0: until the batches end */
    double time_budget;    /* seconds; 0 for none */
    double decay_fraction; /* the share of the steps that the final decay takes */
    int64_t warmup_cut;    /* 0, or the step after which the warm-up takes at most as many again */
    int64_t report_every, valid_steps, save_checkpoint_steps;
    double save_every;         /* seconds; 0 for no saves by the clock */
    bool final_decay;          /* under any schedule, and not only DECAY_LINEAR */
    bool consistency_in_decay; /* no consistency loss before the final decay */
    bool may_cut_warmup;       /* neither -warmup_steps nor -warmup_cut was given */
    bool has_own_steps;        /* -train_steps was */
    bool valid_bleu;
    bool has_preset;
    int early_stopping;
    bool open_ended; /* early stopping is meant to end the run long before train_steps */
    bool stop_on_perplexity, stop_on_accuracy;
} TrainConfig;

/* Whether the optimiser's options apply, rather than those of `start`: the -train_from checkpoint, or NULL. */
static inline bool uses_optimizer_options(const TrainConfig *config, const ModelHeader *start)
{
    return !start || !start->has_training_state || config->reset_optim == RESET_ALL ||
           config->reset_optim == RESET_KEEP_STATES;
}

/* Whether the run has a last step, or will have one. */
static inline bool has_last_step(const TrainConfig *config)
{
    return config->time_budget > 0 || (config->train_steps > 0 && !config->batches.single_pass);
}

/* Whether the rate falls to zero by the last step, for a run with this optimiser. */
static inline bool has_final_decay(const TrainConfig *config, const OptimizerConfig *optimizer)
{
    return config->final_decay || optimizer->decay_method == DECAY_LINEAR;
}

/* What a run works with. Only rank 0 has a start, a store and a metrics writer. */
typedef struct TrainContext {
    const Dataset *dataset;
    const Codec *codec; /* of the model: the checkpoint's, or else the data set's */
    ModelFile *start;   /* the -train_from file, or NULL */
    CheckpointStore *store;
    Device *device;
    ProcessGroup *world;
    MetricsWriter *metrics;
    double started;                 /* when the command began, by the clock */
    const char *predictions_folder; /* for the translations of each validation, or NULL */
} TrainContext;
