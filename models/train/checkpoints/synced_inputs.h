/* What a bare machine needs beside the checkpoints, kept at a remote: the data set and the -train_from file under
 * STEM.inputs/, and each command's part of the log under STEM.logs/. */
#pragma once

#include "data/dataset/dataset.h"
#include "models/train/checkpoints/directory.h"

typedef struct SyncedInputs SyncedInputs;

/* `shelf` is a remote's, and outlives them. */
SyncedInputs *synced_inputs_create(CheckpointDir *dir);
void synced_inputs_free(SyncedInputs *inputs);

/* Each of these fetches only what is missing here and kept there. */
bool synced_inputs_fetch_data(SyncedInputs *inputs, const char *prefix, Error *err);
bool synced_inputs_fetch_start(SyncedInputs *inputs, const char *path, Error *err);
/* The log file is open, and this command has yet to write to it. An empty one gets the earlier commands' lines. */
bool synced_inputs_fetch_log(SyncedInputs *inputs, const char *path, const char *scratch_folder, Error *err);

/* `start_path` may be NULL. */
void synced_inputs_offer(SyncedInputs *inputs, const char *prefix, const Dataset *dataset, const char *start_path);
/* Both take NULL, which has nothing to send. */
bool synced_inputs_are_sent(const SyncedInputs *inputs);
bool synced_inputs_send_log(SyncedInputs *inputs, Error *err);
/* One file at a time, so that a checkpoint can go in between. */
bool synced_inputs_send_next(SyncedInputs *inputs, Error *err);
