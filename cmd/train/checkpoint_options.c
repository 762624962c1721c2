/* The options of `train` that say where checkpoints go and which are kept. */
#include "cmd/train/settings.h"

#include "cmd/logging.h"
#include "cmd/options/arguments.h"
#include "cmd/sagemaker/container.h"
#include "core/cloud/remote.h"
#include "core/io/mount.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const Option train_saving_options[] = {
    {"save_model", FIELD(TrainSettings, store.prefix), "model", "checkpoints are written to this prefix and _step_N.pt",
     .path = WRITES_FILES},
    {"keep_checkpoint", FIELD(TrainSettings, store.keep_checkpoint), "-1",
     "keep only this many checkpoints; -1 keeps all, 0 saves none", .min = -1},
    {"keep_best", FIELD(TrainSettings, store.keep_best), "0",
     "also save and keep the checkpoints of this many best validations; the very best always stays"},
    {"best_metric", FIELD(TrainSettings, store.best_metric), "ppl",
     "what makes a validation the best; unless given, -valid_metrics or a lone -early_stopping_criteria",
     .choices = "ppl accuracy BLEU"},
    {0},
};

const Option train_storage_options[] = {
    {"sync", FIELD(TrainSettings, sync), NULL,
     "also keep checkpoints, shards and the log at s3://BUCKET/PATH or at an rclone remote, and resume from there",
     .path = WRITES_FILES},
    {"s3_bucket", FIELD(TrainSettings, s3_bucket), NULL, "the same as -sync s3://NAME"},
    {"spool_dir", FIELD(TrainSettings, store.spool_dir), NULL,
     "the local folder where checkpoints wait on their way to a mount; by default $TMPDIR or /var/tmp",
     .path = WRITES_FILES},
    {"spool_size", FIELD(TrainSettings, store.spool_megabytes), "8000", "megabytes that may wait there"},
    {"store_timeout", FIELD(TrainSettings, store_timeout), "10m",
     "how long to keep trying storage that fails, once training has ended"},
    {"training_script", NO_EFFECT(OPT_STRING), NULL, "ferry needs no wrapper to keep a run on S3"},
    {0},
};

static bool choose_remote(TrainSettings *settings, Error *err)
{
    CheckpointStoreConfig *config = &settings->store;
    const char *bucket = settings->s3_bucket, *sync = settings->sync;
    if (bucket && sync)
        return fail_usage(err, "-s3_bucket and -sync both name a remote; give one");
    if (sync && !remote_is_address(sync) && sync[0] != '/' && sync[0] != '.')
        return fail_usage(err, "-sync %s is no remote; write s3://%s, REMOTE:%s or, for a local folder, ./%s", sync,
                          sync, sync, sync);
    if (bucket && snprintf(settings->bucket_address, sizeof settings->bucket_address, "%s%s",
                           remote_is_address(bucket) ? "" : "s3://", bucket) >= (int)sizeof settings->bucket_address)
        return fail_usage(err, "-s3_bucket is too long for the name of a bucket");
    config->remote = bucket ? settings->bucket_address : sync;
    if (config->remote && config->keep_checkpoint == 0)
        return fail_usage(err, "-keep_checkpoint 0 saves nothing, so there is nothing to keep at a remote");
    if (strstr(config->prefix, "://"))
        return fail_usage(err, "-save_model %s: takes a local prefix; give the remote folder as -sync", config->prefix);
    return !config->remote || remote_is_address(config->remote) || storage_check_mounted(config->remote, err);
}

#define AT_RISK "The checkpoints are at risk: "

static const char *risk_warning_for(const CheckpointStoreConfig *config, bool on_spot_machine)
{
    const char *remote = config->remote;
    if (storage_kind(config->prefix) != STORAGE_DISK ||
        (remote && (remote_is_address(remote) || storage_kind(remote) != STORAGE_DISK)))
        return NULL;
    if (getenv("COLAB_RELEASE_TAG"))
        return AT_RISK "Colab erases this disk when the session ends. Mount Drive and give -save_model "
                       "/content/drive/MyDrive/NAME, or add -sync.";
    switch (container_s3_sync(config->prefix)) {
    case S3_SYNC_OFF:
        return AT_RISK "this SageMaker job has no checkpoint configuration, so they vanish with it. Set the "
                       "estimator's checkpoint_s3_uri, or add -sync.";
    case S3_SYNC_ELSEWHERE:
        return AT_RISK "SageMaker copies only the job's checkpoint folder to S3, and -save_model is outside it.";
    case S3_SYNCED:
        return NULL;
    default:
        return on_spot_machine ? AT_RISK "they are only on the disk of a spot machine, which may go with it. Add "
                                         "-sync, or save to a mount."
                               : NULL;
    }
}

bool train_settings_resolve_storage(TrainSettings *settings, const Arguments *arguments, Error *err)
{
    CheckpointStoreConfig *config = &settings->store;
    const char *log_path = arguments->common.log_file;
    config->log_path = log_path && strcmp(log_path, "-") != 0 ? log_path : NULL;
    config->open_log = log_file_open;
    config->change_folder = chdir;
    config->prune_when_full = !option_given(arguments, "keep_checkpoint");
    if (!duration_parse("store_timeout", settings->store_timeout, &config->timeout, err) ||
        !choose_remote(settings, err))
        return false;
    config->risk_warning = risk_warning_for(config, settings->stop.spot_notice);
    return config->timeout > 0 || fail_usage(err, "-store_timeout must be above 0, as in 10m");
}
