/* The processes and devices that a `train` command runs on. */
#pragma once

#include "cmd/train/settings.h"

/* `world` is NULL for a lone process. */
typedef bool RankFunction(TrainSettings *settings, const Arguments *arguments, ProcessGroup *world, Error *err);

/* Joins the ranks that mpirun started, or forks those of -gpu_ranks, and calls `run` in each. Forked ranks exit here.
 * No thread may have been started. */
bool train_run_ranks(TrainSettings *settings, const Arguments *arguments, RankFunction *run, Error *err);

/* Opens and checks this rank's device, and completes settings->config, which from then on is rank 0's everywhere. */
Device *train_open_device(TrainSettings *settings, ProcessGroup *world, Error *err);

/* Changes fp16 to float32 on all ranks if the model would overflow it. `start` is rank 0's -train_from, or NULL. */
bool train_avoid_overflow(TrainSettings *settings, const ModelFile *start, Device *device, ProcessGroup *world,
                          Error *err);
