#include "cmd/train_settings.h"

#include "cmd/metrics_options.h"
#include "cmd/store_options.h"
#include "core/log.h"
#include "core/memory.h"
#include "data/file.h"
#include "models/check/check.h"

#include <stdlib.h>

typedef struct Settings {
    TrainSettings train; /* first, as its tables count from its start */
    StorageOptions storage;
} Settings;

static const OptionGroup groups[] = {
    CORPORA_GROUPS(offsetof(TrainSettings, corpora)),
    {"Saving", store_options, offsetof(TrainSettings, store)},
    {"Storage", storage_options, offsetof(Settings, storage)},
    {"Checkpoints", train_file_options},
    {"Stopping", stop_options, offsetof(TrainSettings, stop)},
    {"Model", train_model_options},
    {"Dropout", train_dropout_options},
    {"Optimiser", train_optimizer_options},
    {"Batches", train_batch_options},
    {"Training", train_loop_options},
    {"Metrics", metrics_options, offsetof(TrainSettings, metrics)},
    {"Devices", device_options, offsetof(TrainSettings, devices)},
    {"No effect", train_inert_options},
    {"Refused", train_refused_options},
    {0},
};

static DataType choose_precision(PrecisionChoice choice, const Device *device)
{
    DataType own = device->training_type, asked = precision_type(choice, own);
    if (device_has_type(device, asked))
        return asked;
    log_warning("-model_dtype %s: this device (%s) does not train in that type; using %s.", type_name(asked),
                device->name, type_name(own));
    return own;
}

static Device *open_device(TrainSettings *settings, Error *err)
{
    const DeviceOptions *options = &settings->devices;
    if (!device_options_check(options, err))
        return NULL;
    if (options->world_size > 1) {
        error_set(err, ERROR_USAGE, "-world_size %d is not supported: ferry trains on one GPU", options->world_size);
        return NULL;
    }
    Device *device = device_options_open(options, device_options_card(options), "-world_size 1 -gpu_ranks 0", err);
    if (!device)
        return NULL;
    settings->config.precision = choose_precision(settings->model_dtype, device);
    if (device_check_once(device, settings->config.precision, err))
        return device;
    device_close(device);
    return NULL;
}

static bool open_start(const TrainSettings *settings, const Arguments *arguments, Checkpoint **start, Error *err)
{
    const char *path = settings->train_from;
    if (!path)
        return true;
    log_info("Loading checkpoint from %s", path);
    *start = checkpoint_open(path, err);
    if (!*start)
        return false;
    log_info("Loading vocab from checkpoint at %s.", path);
    return train_settings_meet_checkpoint(settings, arguments, *start, err);
}

static bool check_validation(const TrainSettings *settings, const Dataset *dataset, Error *err)
{
    const char *option = settings->config.early_stopping ? "early_stopping"
                         : settings->store.keep_best     ? "keep_best"
                                                         : NULL;
    return !option || dataset_has_validation(dataset) ||
           fail_usage(err, "-%s needs a validation set, and the data has none", option);
}

static bool fetch_inputs(const TrainSettings *settings, Store *store, Error *err)
{
    char *prefix = corpora_prefix(&settings->corpora, settings->store.prefix);
    bool ok = store_fetch_inputs(store, prefix, settings->train_from, err);
    free(prefix);
    return ok;
}

/* A bare machine has the shards that a data block led to, but not the text that it names. */
static Dataset *open_data(const TrainSettings *settings, const Arguments *arguments, Store *store, Error *err)
{
    const CorporaOptions *corpora = &settings->corpora;
    char *prefix = corpora_prefix(&settings->corpora, settings->store.prefix);
    Dataset *dataset = corpora_open(corpora, arguments, settings->store.prefix, settings->devices.threads, err);
    if (!dataset && settings->store.remote && corpora->data->kind == CONFIG_MAPPING && !corpora->ids.count &&
        strcasestr(err->message, "no such file")) {
        dataset = dataset_open(prefix, &(Error){0});
        if (dataset)
            log_warning("%s. Using the shards %s.* as they are.", err->message, prefix);
    }
    if (dataset)
        store_keep_inputs(store, prefix, dataset, settings->train_from);
    free(prefix);
    return dataset;
}

static bool train_on_data(const TrainSettings *settings, const Arguments *arguments, TrainContext *context, Error *err)
{
    Dataset *dataset = open_data(settings, arguments, context->store, err);
    if (!dataset)
        return false;
    Codec *codec = corpora_codec(&settings->corpora, dataset,
                                 context->start ? checkpoint_header(context->start)->codec : NULL, err);
    context->dataset = dataset;
    context->codec = codec;
    bool ok = codec && check_validation(settings, dataset, err) && train(&settings->config, context, err);
    codec_free(codec);
    dataset_close(dataset);
    return ok;
}

static bool run_train(void *given, const Arguments *arguments, Error *err)
{
    TrainSettings *settings = given;
    if (!train_settings_resolve(settings, arguments, err) || !stop_options_apply(&settings->stop, err) ||
        !storage_options_apply(&((Settings *)given)->storage, arguments, settings->stop.spot_notice, &settings->store,
                               err))
        return false;
    if (settings->train_from && !settings->store.remote && !path_check_readable(settings->train_from, err))
        return false; /* before any folder is made */
    TrainContext context = {.device = open_device(settings, err)};
    if (!context.device)
        return false;

    context.store = store_open(&settings->store, err);
    Recorder *recorder =
        context.store ? metrics_options_open(&settings->metrics, arguments, settings->store.prefix, err) : NULL;
    context.observer = recorder_observer(recorder);
    bool ok = recorder && fetch_inputs(settings, context.store, err) &&
              open_start(settings, arguments, &context.start, err) && train_on_data(settings, arguments, &context, err);
    recorder_close(recorder);
    store_close(context.store);
    checkpoint_close(context.start);
    device_close(context.device);
    return ok;
}

const Command train_command = {
    .name = "train",
    .onmt_name = "onmt_train",
    .summary = "train a model, or continue from a checkpoint",
    .groups = groups,
    .settings_size = sizeof(Settings),
    .run = run_train,
};
