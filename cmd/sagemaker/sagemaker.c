#include "cmd/sagemaker/sagemaker.h"

#include "cmd/command.h"
#include "cmd/options/parser.h"
#include "cmd/sagemaker/channels.h"
#include "cmd/sagemaker/container.h"
#include "cmd/sagemaker/hyperparameters.h"
#include "cmd/train/settings.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/compute/gpus.h"
#include "core/io/file.h"
#include "models/formats/open.h"
#include "models/train/checkpoints/inspect.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct TrainingJob {
    Container container;
    json_t *train, *preprocess; /* their options; the second is NULL unless there is raw text */
    Arguments *checked;         /* train's */
} TrainingJob;

/* A job that names no GPU gets all of the instance's, up to its world_size. CUDA is not started, as train may fork. */
static bool use_gpus(json_t *options, Error *err)
{
    const int present = gpus_present();
    if (!present || json_object_get(options, "gpu") || json_object_get(options, "gpu_ranks"))
        return true;
    const char *world_size = hyperparameter_text(options, "world_size");
    const long wanted = world_size ? strtol(world_size, NULL, 10) : present;
    const int gpus = (int)MAX(MIN(wanted, present), 1);
    if (!gpus_have_module())
        return fail(err,
                    "this instance has a GPU, but the image's ferry was built without CUDA; build it from an image "
                    "that has nvcc, or choose a CPU instance, or set the hyperparameter gpu to -1");
    log_info("Using %d of this instance's %d GPU%s.", gpus, present, present == 1 ? "" : "s");
    json_t *ranks = json_array();
    for (int rank = 0; rank < gpus; rank++)
        json_array_append_new(ranks, json_sprintf("%d", rank));
    return (json_object_set_new(options, "gpu_ranks", ranks) == 0 &&
            (world_size || json_object_set_new(options, "world_size", json_sprintf("%d", gpus)) == 0)) ||
           fail(err, "out of memory");
}

static bool set_default(json_t *options, const char *name, const char *text, Error *err)
{
    return !text || json_object_get(options, name) || hyperparameter_set(options, name, text, err);
}

/* A relative path would lie among the inputs, which SageMaker throws away. `initial` may be NULL. */
static bool place_output(json_t *options, const char *name, const char *folder, const char *initial, Error *err)
{
    if (!set_default(options, name, initial, err))
        return false;
    const char *given = hyperparameter_text(options, name);
    if (!given || !given[0] || given[0] == '/' || strcmp(given, "-") == 0)
        return true;
    AUTO_FREE char *path = mem_format("%s/%s", folder, given);
    return hyperparameter_set(options, name, path, err);
}

static bool place_outputs(json_t *options, const Container *container, Error *err)
{
    const bool has_tensorboard = json_object_get(options, "tensorboard");
    return place_output(options, "save_model", container->checkpoints, "model", err) &&
           place_output(options, "save_data", container->checkpoints, json_object_get(options, "data") ? NULL : "data",
                        err) &&
           place_output(options, "log_file", container->outputs, "train.log", err) &&
           place_output(options, "metrics_file", container->outputs, NULL, err) &&
           place_output(options, "tensorboard_log_dir", container->outputs, has_tensorboard ? "tensorboard" : NULL,
                        err);
}

/* Text for a model that exists has to be cut into that model's pieces. */
static bool plan_preprocess(TrainingJob *job, Error *err)
{
    json_t *options = job->preprocess = hyperparameters_take_preprocess(job->train);
    const char *prefix = hyperparameter_text(options, "save_data");
    if (!prefix)
        return fail_usage(err, "the hyperparameter save_data takes one prefix");
    bool has_own_vocabulary = json_object_get(options, "subword_size") || json_object_get(options, "src_vocab");
    return hyperparameter_set(job->train, "data", prefix, err) &&
           (has_own_vocabulary ||
            set_default(options, "vocab_from", hyperparameter_text(job->train, "train_from"), err));
}

static bool plan(TrainingJob *job, Error *err)
{
    const Container *container = &job->container;
    if (chdir(container->inputs) != 0)
        return fail_errno(err, "the job has no channels: %s", container->inputs);
    json_t *options = job->train = hyperparameters_read(container->hyperparameters, err);
    if (!options || !channels_find_data(options, err))
        return false;
    json_auto_t *all = json_pack("[O, O?]", options, json_object_get(container->hyperparameters, "config"));
    channels_warn_unused(container->channels, all);
    return set_default(options, "metrics_format", json_object_get(options, "metrics_file") ? NULL : "sagemaker", err) &&
           set_default(options, "metrics_run", getenv("TRAINING_JOB_NAME"), err) && use_gpus(options, err) &&
           place_outputs(options, container, err) &&
           (json_object_get(options, "data") ? hyperparameters_refuse_preprocess(options, err)
                                             : plan_preprocess(job, err));
}

static bool write_line(const char *path, const char *text, Error *err)
{
    AUTO_FREE char *line = mem_format("%s\n", text);
    return path_make_folders(path, err) && file_write_whole(path, span_of(line), err);
}

/* JSON is YAML, and has an option on each line for errors to point at. */
static bool write_options(const json_t *options, const char *path, Error *err)
{
    AUTO_FREE char *text = json_dumps(options, JSON_INDENT(2));
    if (!text)
        return fail(err, "%s: out of memory", path);
    return write_line(path, text, err);
}

/* A wrong hyperparameter of train's is better found before preprocess than after. */
static bool check_training(TrainingJob *job, char *train_file, Error *err)
{
    char *words[] = {"-config", train_file};
    if (!write_options(job->train, train_file, err))
        return false;
    job->checked = arguments_parse(&train_command, &build_vocab_command, COUNT_OF(words), words, err);
    if (!job->checked || !train_settings_resolve(job->checked->settings, job->checked, err))
        return false;
    TrainSettings *settings = job->checked->settings;
    const CheckpointStoreConfig *store = &settings->store;
    if (!device_options_check(&settings->devices, err) || !stop_options_check(&settings->stop, err) ||
        !train_settings_resolve_files(settings, job->checked, err))
        return false;
    if (job->checked->common.save_config || job->checked->common.help)
        return fail_usage(err, "with the hyperparameter save_config or help, the job would not train");
    if (store->keep_checkpoint == 0)
        return fail_usage(err, "with keep_checkpoint 0, the job would leave no model");
    if (store->overwrite || json_object_get(job->preprocess, "overwrite"))
        return fail_usage(err,
                          "overwrite would apply at every restart of the job; give it a new checkpoint_s3_uri instead");
    return path_make_folders(job->container.model_file, err) && path_check_writable(job->container.model_file, err);
}

static bool preprocess(const TrainingJob *job, Error *err)
{
    const char *prefix = hyperparameter_text(job->preprocess, "save_data");
    AUTO_FREE char *file = mem_format("%s/preprocess.yaml", job->container.outputs);
    return write_options(job->preprocess, file, err) && path_make_folders(prefix, err) &&
           command_run(&preprocess_command, 2, (char *[]){"-config", file}, err);
}

/* Runs that are steered by validation; fine-tuning validates step 0. In others, the last step may be unvalidated. */
static bool keeps_best(const TrainSettings *settings, const RunRecord *run)
{
    return settings->store.keep_best || settings->config.early_stopping || settings->preset != PRESET_NONE ||
           run->plan.decay.last_step || (run->validation_count && run->validations[0].step == 0);
}

/* When fine-tuning has only done harm, the best model is the -train_from file, which is under another name. */
static bool original_is_best(const TrainSettings *settings, const RunRecord *run, Metric metric)
{
    if (!settings->train_from || run->validation_count < 2 ||
        !validation_is_among_best(run->validations, run->validation_count, 0, metric, 1))
        return false;
    AUTO_PTR(model_file_close) ModelFile *start = model_file_open(settings->train_from, &(Error){0});
    return start && start->header.run.data_hash != run->data_hash;
}

/* A job that was stopped before its first save has nothing to release, and that is no further failure. */
static bool release(const TrainingJob *job, bool stopped, Error *err)
{
    const TrainSettings *settings = job->checked->settings;
    const CheckpointStoreConfig *store = &settings->store;
    AUTO_PTR(checkpoint_dir_free) CheckpointDir *dir = inspect_open(store->prefix, err);
    CheckpointEntry *chosen;
    if (!dir || !inspect_verify_newest(dir, &chosen, err))
        return false;
    if (!chosen)
        return stopped || fail(err, "%s: training left no checkpoint to release", store->prefix);
    const Metric metric = train_settings_best_metric(settings, job->checked, &chosen->summary.run.recipe);
    const bool original = original_is_best(settings, &chosen->summary.run, metric);
    if (!original && keeps_best(settings, &chosen->summary.run) && !inspect_prefer_best(dir, metric, &chosen, err))
        return false;
    char *path = original ? (char *)settings->train_from : chosen->path;
    log_info("Releasing %s", path);
    return command_run(&release_command, 4, (char *[]){"-model", path, "-output", job->container.model_file}, err);
}

static bool run(TrainingJob *job, Error *err)
{
    log_info("Running as a SageMaker training job, in %s", container_root());
    AUTO_FREE char *train_file = mem_format("%s/train.yaml", job->container.outputs);
    if (!plan(job, err) || !check_training(job, train_file, err) || (job->preprocess && !preprocess(job, err)))
        return false;
    Error outcome;
    if (command_run(&train_command, 2, (char *[]){"-config", train_file}, &outcome))
        return release(job, false, err);
    bool stopped = outcome.kind == ERROR_OUT_OF_TIME || outcome.kind > ERROR_SIGNAL;
    if (!stopped || release(job, true, err))
        *err = outcome;
    return false;
}

bool sagemaker_train(Error *err)
{
    TrainingJob job = {0};
    bool ok = container_open(&job.container, err) && run(&job, err);
    const char *failure_file = ok || err->kind > ERROR_SIGNAL ? NULL : job.container.failure_file;
    Error second;
    if (failure_file && !write_line(failure_file, err->message, &second))
        log_warning("%s", second.message);
    arguments_free(job.checked);
    json_decref(job.train);
    json_decref(job.preprocess);
    container_close(&job.container);
    return ok;
}
