/* Where a run's checkpoints are kept: PREFIX_step_N.pt. */
#pragma once

#include "models/checkpoint/checkpoint.h"

typedef struct StoreConfig {
    const char *prefix;
    int keep_checkpoint; /* -1: all; 0: save nothing */
    int keep_best;
    int best_metric; /* Metric */
    bool overwrite;
} StoreConfig;

typedef struct Store Store;

/* Checks that checkpoints can be written there. The config outlives the store. */
Store *store_open(const StoreConfig *config, Error *err);
void store_close(Store *store);
const StoreConfig *store_config(const Store *store);

/* What the run is about to ask of the store. */
typedef struct StorePlan {
    uint64_t run_id;
    const char *start_path; /* the -train_from file, which is never pruned; or NULL */
    uint64_t checkpoint_bytes;
    int64_t scheduled_saves; /* by step, from now to the end; -1 if there is no end in sight */
} StorePlan;

/* Once, before the first step, also when no step is left. */
void store_begin(Store *store, const StorePlan *plan);
/* Saves header->step's checkpoint, with OpenNMT-py's log line, and prunes. A step may be saved again. */
bool store_save(Store *store, const CheckpointHeader *header, TensorSource *source, void *context, Error *err);
/* About how long it would take, from now, to get a new checkpoint to safety. */
double store_seconds_to_save(const Store *store);
/* Succeeds once the last checkpoint is where it belongs. */
bool store_finish(Store *store, Error *err);

typedef struct StepList {
    int64_t *steps; /* newest first */
    size_t count, capacity;
} StepList;

/* To be freed. */
char *store_path(const char *prefix, int64_t step);
/* A folder that is not there yet has none. The caller frees list->steps. */
bool store_list(const char *prefix, StepList *list, Error *err);
