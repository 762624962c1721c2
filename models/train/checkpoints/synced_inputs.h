/* What a bare machine needs beside the checkpoints, kept at a remote: the data set and the -train_from file under
 * STEM.inputs/, and each command's part of the log under STEM.logs/. */
#pragma once

#include "data/dataset/dataset.h"
#include "models/train/checkpoints/directory.h"

typedef struct Supplies Supplies;

/* `shelf` is a remote's, and outlives them. */
Supplies *supplies_create(Shelf *shelf);
void supplies_free(Supplies *supplies);

/* Each of these fetches only what is missing here and kept there. */
bool supplies_fetch_data(Supplies *supplies, const char *prefix, Error *err);
bool supplies_fetch_start(Supplies *supplies, const char *path, Error *err);
/* The log file is open, and this command has yet to write to it. An empty one gets the earlier commands' lines. */
bool supplies_fetch_log(Supplies *supplies, const char *path, const char *scratch_folder, Error *err);

/* `start_path` may be NULL. */
void supplies_offer(Supplies *supplies, const char *prefix, const Dataset *dataset, const char *start_path);
/* Both take NULL, which has nothing to send. */
bool supplies_are_sent(const Supplies *supplies);
bool supplies_send_log(Supplies *supplies, Error *err);
/* One file at a time, so that a checkpoint can go in between. */
bool supplies_send_next(Supplies *supplies, Error *err);
