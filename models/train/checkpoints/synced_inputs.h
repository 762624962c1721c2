/* What a new machine needs to resume, beside the checkpoints, kept at the -sync remote: the data set and the
 * -train_from file or folder under STEM.inputs/, and each command's part of the log under STEM.logs/. A model from the
 * hub is not kept, since a new machine downloads it again. */
#pragma once

#include "data/dataset/dataset.h"
#include "models/train/checkpoints/directory.h"

typedef struct SyncedInputs SyncedInputs;

/* `dir` is at a remote, and outlives the result. */
SyncedInputs *synced_inputs_create(CheckpointDir *dir);
void synced_inputs_free(SyncedInputs *inputs);

/* Fetches the data set and `start_path`, which may be NULL, if they are missing here and kept there. */
bool synced_inputs_fetch(SyncedInputs *inputs, const char *prefix, const char *start_path, Error *err);
/* The log file is open, and this command has yet to write to it. An empty one gets the earlier commands' lines. */
bool synced_inputs_fetch_log(SyncedInputs *inputs, const char *path, const char *scratch_folder, Error *err);

/* Queues the data set and `start_path`, which may be NULL, for synced_inputs_send_next. */
void synced_inputs_enqueue(SyncedInputs *inputs, const char *prefix, const Dataset *dataset, const char *start_path);
/* Both take NULL, which has nothing to send. */
bool synced_inputs_are_sent(const SyncedInputs *inputs);
bool synced_inputs_send_log(SyncedInputs *inputs, Error *err);
/* One file at a time, so that a checkpoint can go in between. */
bool synced_inputs_send_next(SyncedInputs *inputs, Error *err);
