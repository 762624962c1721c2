/* The options of `train`, and how they become a TrainConfig. */
#pragma once

#include "cmd/command.h"
#include "cmd/corpora.h"
#include "cmd/device_options.h"
#include "cmd/stop_options.h"
#include "models/metrics/recorder.h"
#include "models/train/trainer.h"

typedef enum StopCriterion { STOP_ON_PERPLEXITY, STOP_ON_ACCURACY } StopCriterion;

/* An option that TrainConfig can hold as it is goes straight there. */
typedef struct TrainSettings {
    TrainConfig config;
    StoreConfig store;
    StopOptions stop;
    RecorderConfig metrics;
    CorporaOptions corpora;
    const char *train_from, *save_every;
    IntList valid_metrics;

    int layers, word_vec_size, rnn_size; /* where positive, these stand for both sides */
    int side_rnn_size[SIDE_COUNT];
    int input_feed, start_token; /* 0 or 1, for what the model has as a bool */

    FloatList dropout, attention_dropout;
    IntList dropout_steps, accum_count, accum_steps;
    IntList early_stopping_criteria; /* StopCriterion */
    int model_dtype;                 /* PrecisionChoice */
    DeviceOptions devices;
    int timeout;
} TrainSettings;

/* Tables over TrainSettings. A checkpoint can overrule the first three. */
extern const Option train_model_options[], train_dropout_options[], train_optimizer_options[];
extern const Option train_file_options[], train_batch_options[], train_loop_options[], train_team_options[];
extern const Option train_inert_options[], train_refused_options[];

/* Completes settings->config, but for its precision, and checks it. */
bool train_settings_resolve(TrainSettings *settings, const Arguments *arguments, Error *err);

/* For a run from an imported model: changes the defaults to those that suit it, and logs them. */
void train_settings_fine_tune(TrainSettings *settings, const Arguments *arguments, const CheckpointHeader *start,
                              const Dataset *dataset);

/* Names each given option that the checkpoint overrules, and checks the options that it leaves in force. */
bool train_settings_meet_checkpoint(const TrainSettings *settings, const Arguments *arguments,
                                    const Checkpoint *checkpoint, Error *err);
