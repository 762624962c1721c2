/* A training run, from a data set to checkpoints. */
#pragma once

#include "core/device.h"
#include "data/batcher.h"
#include "models/checkpoint/checkpoint.h"

typedef enum ResetOptimizer { RESET_NONE, RESET_ALL, RESET_STATES, RESET_KEEP_STATES } ResetOptimizer;

typedef struct TrainConfig {
    /* With a checkpoint to start from, that gives the model; and the optimiser too, unless `reset_optim` is all or
     * keep_states or the checkpoint has no training state. */
    ModelConfig model;
    OptimizerConfig optimizer;
    const Codec *codec; /* of the model: the checkpoint's, or else the data set's */
    int reset_optim;
    bool override_dropout; /* the rates above apply even with a checkpoint to start from */
    double param_init;
    bool param_init_glorot;
    int64_t seed; /* 0 or less: draw one */
    DataType precision;

    BatchConfig batches, valid_batches;
    Stages accum_count;
    int normalization; /* BatchUnit */
    double label_smoothing;
    double average_decay;
    int64_t average_every;

    int64_t train_steps; /* 0: until the batches end */
    int64_t report_every, valid_steps, save_checkpoint_steps;
    int early_stopping;
    bool stop_on_perplexity, stop_on_accuracy;

    const char *save_model;
    int keep_checkpoint; /* -1: all; 0: save nothing */
    bool overwrite;
} TrainConfig;

/* `start` is the -train_from checkpoint, or NULL. Logs OpenNMT-py 1.2's lines from the vocabulary sizes on. */
bool train(const TrainConfig *config, const Dataset *dataset, Checkpoint *start, Device *device, Error *err);
