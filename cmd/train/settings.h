/* The options of `train`, and how they become a TrainConfig. */
#pragma once

#include "cmd/command.h"
#include "cmd/options/groups/corpora.h"
#include "cmd/options/groups/device.h"
#include "cmd/options/groups/stop.h"
#include "models/train/defaults.h"

typedef enum StopCriterion { STOP_ON_PERPLEXITY, STOP_ON_ACCURACY } StopCriterion;

enum { PENALTY_UNSET = PENALTY_PATIENT_AVERAGE + 1 };

/* An option that TrainConfig can hold as it is goes straight there. */
typedef struct TrainSettings {
    TrainConfig config;
    CheckpointStoreConfig store;
    const char *sync, *s3_bucket, *store_timeout;
    char bucket_address[1024]; /* -s3_bucket as an address for -sync */
    StopOptions stop;
    MetricsConfig metrics;
    CorporaOptions corpora;
    int preset;         /* Preset */
    int length_penalty; /* LengthPenalty, or PENALTY_UNSET */
    const char *train_from, *save_every, *time_budget, *dump_preds;
    bool update_vocab;
    IntList valid_metrics;

    int layers, word_vec_size, rnn_size; /* where positive, these stand for both sides */
    int side_rnn_size[SIDE_COUNT];
    int start_with_eos; /* -decoder_start_token: 0 or 1 */

    FloatList dropout, attention_dropout;
    IntList dropout_steps, accum_count, accum_steps;
    IntList early_stopping_criteria; /* StopCriterion */
    int model_dtype;                 /* PrecisionChoice */
    DeviceOptions devices;
    double temperature[AUGMENT_TOKENMASK + 1]; /* of each kind of noise */
    TextNoiseConfig text_noise;
    bool no_text_noise;
    int num_threads, timeout;
} TrainSettings;

/* Tables over TrainSettings. A checkpoint can overrule the first three. */
extern Option train_model_options[], train_optimizer_options[];
extern const Option train_dropout_options[], train_saving_options[], train_storage_options[], train_metrics_options[];
extern const Option train_file_options[], train_batch_options[], train_loop_options[], train_thread_options[];
extern const Option train_noise_options[], train_rank_options[];
extern const Option train_preset_options[], train_search_options[], train_inert_options[], train_refused_options[];

/* Completes settings->config, but for its precision, and checks it. */
bool train_settings_resolve(TrainSettings *settings, const Arguments *arguments, Error *err);

/* Resolves the storage and the metrics, and checks the path of -train_from. It makes no file or folder. */
bool train_settings_resolve_files(TrainSettings *settings, const Arguments *arguments, Error *err);
/* Completes settings->store, which then points into `settings`, and checks it. */
bool train_settings_resolve_storage(TrainSettings *settings, const Arguments *arguments, Error *err);
/* Completes and checks settings->metrics. */
bool train_settings_resolve_metrics(TrainSettings *settings, const Arguments *arguments, Error *err);

/* If the command continues a run, sets `recalled` and the defaults that the run began with. Either way, it sets the
 * kind of config.recipe. The context has its data set. */
bool train_settings_recall_recipe(TrainSettings *settings, const Arguments *arguments, const TrainContext *context,
                                  bool *recalled, Error *err);
/* Then, with the corpora selected: sets the defaults of a run that has stored none. */
bool train_settings_apply_recipe(TrainSettings *settings, const Arguments *arguments, const TrainContext *context,
                                 bool recalled, Error *err);

/* What makes a validation the best in a run with this recipe, for settings that have taken none. */
Metric train_settings_best_metric(const TrainSettings *settings, const Arguments *arguments, const RunRecipe *recipe);

/* Tells the data set which augmentations each corpus of a data block goes without. Every rank calls it. */
void train_settings_spare_corpora(const TrainSettings *settings, Dataset *dataset);
/* Fills in settings->config.augment. On the same data, and given none of these options, -train_from keeps its own. */
void train_settings_resolve_augmentation(TrainSettings *settings, const Arguments *arguments,
                                         const TrainContext *context, const Codec *codec);

/* Checks the options that the -train_from file leaves in force. */
bool train_settings_check_checkpoint(const TrainSettings *settings, const ModelFile *checkpoint, Error *err);
/* For a new run, with its recipe: refuses to leave the file's optimiser for SGD, unless the user asked for that. */
bool train_settings_check_optimizer(const TrainSettings *settings, const Arguments *arguments, const ModelFile *start,
                                    Error *err);
/* Warns of each given option that the file overrules. That depends on the recipe, so call it after applying that. */
void train_settings_warn_overruled(const TrainSettings *settings, const Arguments *arguments, const ModelHeader *start);
