/* The space that a run will take, set against what is free. */
#pragma once

#include "models/train/checkpoints/directory.h"
#include "models/train/checkpoints/store.h"

enum { SIZE_TEXT = 16 };

/* As in "1.5 GB". Returns `text`. */
const char *format_size(char text[SIZE_TEXT], double bytes);

/* One line of the log, which is a warning if the run will not fit. */
void check_disk_space(const CheckpointStoreConfig *config, const StorePlan *plan, CheckpointDir *dir);
