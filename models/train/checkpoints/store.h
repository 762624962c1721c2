/* Where a run's checkpoints are kept: PREFIX_step_N.pt, and at a remote too if there is one. They are always written to
 * a local disk first, so that slow or broken storage cannot hold training up. */
#pragma once

#include "data/dataset/dataset.h"
#include "models/formats/checkpoint/checkpoint.h"

typedef struct CheckpointStoreConfig {
    const char *prefix;
    int keep_checkpoint; /* -1: all; 0: save nothing */
    int keep_best;       /* see store_best_count */
    int best_metric;     /* Metric */
    bool overwrite;
    bool thin_when_full;
    const char *remote;     /* s3://BUCKET/PATH or any address of rclone's; or NULL */
    const char *log_path;   /* the open log file, for the remote; or NULL to have one opened there */
    const char *spool_dir;  /* NULL for the system's temporary folder */
    double spool_megabytes; /* beyond the newest and the best checkpoints */
    double timeout;         /* seconds to wait, at the start and the end, for storage that fails */
    const char *risk;       /* why the checkpoints may not outlast this machine; or NULL */
} CheckpointStoreConfig;

/* How many of the best validations are saved and kept. The very best always is. */
static inline int store_best_count(const CheckpointStoreConfig *config)
{
    return config->keep_best > 1 ? config->keep_best : 1;
}

typedef struct CheckpointStore CheckpointStore;

/* Checks that checkpoints can be written there. The config outlives the store. */
CheckpointStore *store_open(const CheckpointStoreConfig *config, Error *err);
void store_close(CheckpointStore *store);
const CheckpointStoreConfig *store_config(const CheckpointStore *store);

/* With a remote: fetches the data set and the -train_from file, which may be NULL, if they are there and not here. */
bool store_fetch_inputs(CheckpointStore *store, const char *data_prefix, const char *start_path, Error *err);
/* With a remote: has them kept there, from store_begin on. */
void store_keep_inputs(CheckpointStore *store, const char *data_prefix, const Dataset *dataset, const char *start_path);

/* What the run is about to ask of the store. */
typedef struct StorePlan {
    uint64_t run_id;
    const char *start_path; /* the -train_from file, which is never pruned; or NULL */
    uint64_t checkpoint_bytes;
    int64_t scheduled_saves; /* by step, from now to the end; -1 if there is no end in sight */
    bool validates;
} StorePlan;

/* Once, before the first step, also when no step is left. */
void store_begin(CheckpointStore *store, const StorePlan *plan);
/* Saves header->step's checkpoint, with OpenNMT-py's log line, and prunes. A step may be saved again. If the
 * storage fails, this warns: the run goes on, and store_finish has the last word. */
void store_save(CheckpointStore *store, const CheckpointHeader *header, TensorSource *source, void *context);
/* About how long it would take, from now, to get a new checkpoint to safety. */
double store_seconds_to_save(const CheckpointStore *store);
/* Succeeds once the last checkpoint is where it belongs. */
bool store_finish(CheckpointStore *store, Error *err);

/* The path of the run's checkpoint of `step` under the prefix, to be freed; or NULL. Another run's file may hold the
 * plain name. This waits for the storage, so call it after store_finish has succeeded. */
char *store_locate(const CheckpointStore *store, int64_t step);
