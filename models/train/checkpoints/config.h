/* The options that say where checkpoints are saved and which are kept. */
#pragma once

#include "core/base/error.h"
#include <stdint.h>

typedef struct CheckpointStoreConfig {
    const char *prefix;
    int keep_checkpoint; /* -1: all; 0: save nothing */
    int keep_best;       /* see store_best_count */
    int best_metric;     /* Metric */
    bool overwrite;
    bool prune_when_full;     /* no -keep_checkpoint was given, so older checkpoints may go to make room */
    const char *remote;       /* s3://BUCKET/PATH or any address of rclone's; or NULL */
    const char *log_path;     /* the open log file, for the remote; or NULL to have one opened there */
    const char *spool_dir;    /* where checkpoints wait for upload to a mount; NULL for the system's temporary folder */
    double spool_megabytes;   /* beyond the newest and the best checkpoints */
    double timeout;           /* seconds to wait, at the start and the end, for storage that fails */
    const char *risk_warning; /* why the checkpoints may not outlast this machine; or NULL */
    /* Optional, since they act on the whole process: copying the log to a file, and chdir. */
    bool (*open_log)(const char *path, int level, Error *err);
    int (*change_folder)(const char *path);
} CheckpointStoreConfig;

/* How many of the best validations are saved and kept. The very best always is. */
static inline int store_best_count(const CheckpointStoreConfig *config)
{
    return config->keep_best > 1 ? config->keep_best : 1;
}

/* What the run will save, for estimating the disk space and time that takes. */
typedef struct StorePlan {
    const char *start_path; /* the -train_from file, which is never pruned; or NULL */
    uint64_t checkpoint_bytes;
    int64_t scheduled_saves; /* by -save_checkpoint_steps, from now to the end; -1 if there is no last step */
    int64_t validations;     /* likewise */
} StorePlan;
