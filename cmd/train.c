#include "cmd/train_settings.h"

#include "core/log.h"
#include "core/memory.h"
#include "data/file.h"

#include <stdlib.h>

static const OptionGroup groups[] = {
    CORPORA_GROUPS(offsetof(TrainSettings, corpora)),
    {"Checkpoints", train_file_options},
    {"Model", train_model_options},
    {"Dropout", train_dropout_options},
    {"Optimiser", train_optimizer_options},
    {"Batches", train_batch_options},
    {"Training", train_loop_options},
    {"Devices", device_options, offsetof(TrainSettings, threads)},
    {"No effect", train_inert_options},
    {"Refused", train_refused_options},
    {0},
};

static DataType choose_precision(PrecisionChoice choice, const Device *device)
{
    static const char *const names[] = {[TYPE_F32] = "fp32", [TYPE_BF16] = "bf16", [TYPE_F16] = "fp16"};
    if (choice == PRECISION_FP32)
        return TYPE_F32;
    DataType own = device->training_type, asked = choice == PRECISION_BF16 ? TYPE_BF16 : TYPE_F16;
    if (choice != PRECISION_AUTO && asked != own)
        log_warning("-model_dtype %s: this device (%s) does not train in that type; using %s.", names[asked],
                    device->name, names[own]);
    return own;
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

static bool check_save_prefix(const TrainConfig *config, Error *err)
{
    if (config->keep_checkpoint == 0)
        return true;
    char *path = mem_format("%s_step_N.pt", config->save_model);
    bool ok = path_make_folders(path, err) && path_check_writable(path, err);
    free(path);
    return ok;
}

static bool check_validation(const TrainConfig *config, const Dataset *dataset, Error *err)
{
    return config->early_stopping == 0 || dataset_has_validation(dataset) ||
           fail_usage(err, "-early_stopping needs a validation set, and the data has none");
}

static bool train_on_data(TrainSettings *settings, const Arguments *arguments, Checkpoint *start, Device *device,
                          Error *err)
{
    TrainConfig *config = &settings->config;
    Dataset *dataset = corpora_open(&settings->corpora, arguments, config->save_model, settings->threads, err);
    if (!dataset)
        return false;
    Codec *codec = corpora_codec(&settings->corpora, dataset, start ? checkpoint_header(start)->codec : NULL, err);
    config->codec = codec;
    bool ok = codec && check_validation(config, dataset, err) && train(config, dataset, start, device, err);
    codec_free(codec);
    dataset_close(dataset);
    return ok;
}

static bool run_train(void *context, const Arguments *arguments, Error *err)
{
    TrainSettings *settings = context;
    Device *device = train_settings_resolve(settings, arguments, err) ? device_open_cpu(settings->threads, err) : NULL;
    if (!device)
        return false;
    settings->config.precision = choose_precision(settings->model_dtype, device);

    Checkpoint *start = NULL;
    bool ok = open_start(settings, arguments, &start, err) && check_save_prefix(&settings->config, err) &&
              train_on_data(settings, arguments, start, device, err);
    checkpoint_close(start);
    device_close(device);
    return ok;
}

const Command train_command = {
    .name = "train",
    .onmt_name = "onmt_train",
    .summary = "train a model, or continue from a checkpoint",
    .groups = groups,
    .settings_size = sizeof(TrainSettings),
    .run = run_train,
};
