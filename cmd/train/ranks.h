/* The processes and devices that a `train` command runs on. */
#pragma once

#include "cmd/train/settings.h"

/* Joins the ranks that mpirun started, or forks those of -gpu_ranks; `*team` stays NULL for a lone process. No thread
 * may have been started. */
bool train_start_ranks(const TrainSettings *settings, ProcessGroup **world, Error *err);

/* Opens and checks this rank's device, and completes settings->config, which from then on is rank 0's everywhere. */
Device *train_open_device(TrainSettings *settings, ProcessGroup *world, Error *err);
