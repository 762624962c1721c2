/* Where a run's checkpoints are kept: PREFIX_step_N.pt, and at a remote too if there is one. They are always written to
 * a local disk first, so that slow or broken storage cannot hold training up. */
#pragma once

#include "data/dataset/dataset.h"
#include "models/train/checkpoints/config.h"
#include "models/train/checkpoints/directory.h"

/* In the order of what reading from them costs. */
typedef enum Place {
    PLACE_DISK,  /* where a save goes first: the prefix itself, or the spool */
    PLACE_MOUNT, /* the prefix, if it is not on a local disk */
    PLACE_REMOTE,
    PLACE_COUNT
} Place;

typedef struct CheckpointStore CheckpointStore;

/* Checks that checkpoints can be written there. The config outlives the store. */
CheckpointStore *store_open(const CheckpointStoreConfig *config, Error *err);
void store_close(CheckpointStore *store);
const CheckpointStoreConfig *store_config(const CheckpointStore *store);

/* With a remote: fetches the data set and the -train_from file, which may be NULL, if they are there and not here. */
bool store_fetch_inputs(CheckpointStore *store, const char *data_prefix, const char *start_path, Error *err);
/* With a remote: has them kept there, from store_begin on. */
void store_keep_inputs(CheckpointStore *store, const char *data_prefix, const Dataset *dataset, const char *start_path);

/* For finding the checkpoint to resume from, before store_begin. NULL where the store has no such directory. */
CheckpointDir *store_dir(const CheckpointStore *store, Place place);
/* Fails if the remote could not be listed when the store was opened. */
bool store_check_remote_listed(const CheckpointStore *store, Error *err);
/* Tells the store which run it serves, and the step that it starts from. */
void store_adopt(CheckpointStore *store, const RunRecord *run, int64_t step);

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
