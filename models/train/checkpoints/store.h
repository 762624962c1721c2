/* Saves a run's checkpoints, as PREFIX_step_N.pt and at the -sync remote if there is one. They are always written to a
 * local disk first, so that slow or broken storage cannot hold training up. If the prefix is on a mount, they go to a
 * temporary local folder, the spool. upload_queue.c copies them on from there. */
#pragma once

#include "models/train/checkpoints/config.h"
#include "models/train/checkpoints/synced_inputs.h"

/* The cheapest to read from comes first. */
typedef enum Location {
    LOCATION_DISK,  /* where a save goes first: the prefix itself, or the spool */
    LOCATION_MOUNT, /* the prefix, if it is not on a local disk */
    LOCATION_REMOTE,
    LOCATION_COUNT
} Location;

typedef struct CheckpointStore CheckpointStore;

/* Checks that checkpoints can be written there. The config outlives the store. */
CheckpointStore *store_open(const CheckpointStoreConfig *config, Error *err);
void store_close(CheckpointStore *store);
const CheckpointStoreConfig *store_config(const CheckpointStore *store);
/* NULL without a remote. For use before store_begin, which has what was queued there uploaded. */
SyncedInputs *store_inputs(const CheckpointStore *store);

/* For finding the checkpoint to resume from, before store_begin. NULL where the store has no such directory. */
CheckpointDir *store_dir(const CheckpointStore *store, Location location);
/* Fails if the remote could not be listed when the store was opened. */
bool store_check_remote_listed(const CheckpointStore *store, Error *err);
/* Tells the store which run it serves, and the step that it starts from. */
void store_set_run(CheckpointStore *store, const RunRecord *run, int64_t step);

/* Once, before the first step, also when no step is left. */
void store_begin(CheckpointStore *store, const StorePlan *plan);
/* Saves header->step's checkpoint, with OpenNMT-py's log line, and prunes. A step may be saved again. If the
 * storage fails, this warns: the run goes on, and store_finish fails unless a later save succeeds. */
void store_save(CheckpointStore *store, const ModelHeader *header, TensorSource *source, void *context);
/* About how long it would take, from now, to save and upload a new checkpoint. */
double store_seconds_to_save(const CheckpointStore *store);
/* Waits for the uploads. Fails if the last checkpoint was not saved, or it or the best has not reached every
 * destination. */
bool store_finish(CheckpointStore *store, Error *err);

/* The path of the run's checkpoint of `step` under the prefix, to be freed; or NULL. Another run's file may hold the
 * plain name. This waits for the storage, so call it after store_finish has succeeded. */
char *store_locate(const CheckpointStore *store, int64_t step);
