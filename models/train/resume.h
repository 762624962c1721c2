/* Resuming: finds where a `train` command begins: from nothing, from the -train_from file, or from where the same
 * command left off.
 *
 * A run is an architecture, a vocabulary and a data set under one -save_model prefix. The newest intact checkpoint of
 * the run is resumed; another run's checkpoints are written over only with -overwrite. */
#pragma once

#include "models/train/config.h"

typedef struct StartPoint {
    ModelFile *checkpoint; /* NULL for a new model */
    bool owned;            /* found here, and to be closed by the caller */
    ResetOptimizer reset;
    RunRecord run; /* what it points to lasts as long as the checkpoint */
} StartPoint;

/* A place in a store's checkpoints, newest first. It starts as zero. */
typedef struct ResumeCursor {
    size_t next[LOCATION_COUNT]; /* each directory's first entry not yet considered */
} ResumeCursor;

/* The next checkpoint that the command may continue, by its data, its seed and its -train_from file; or NULL. It lets
 * defaults follow the run before resume_find checks them. Valid until the store is next used. */
CheckpointEntry *resume_peek(const TrainConfig *config, const TrainContext *context, ResumeCursor *cursor);
/* Whether the -train_from file's own run goes on, from its place in the data. */
bool resume_continues_start(const TrainConfig *config, const TrainContext *context);
bool resume_find(StartPoint *start_point, const TrainConfig *config, const TrainContext *context, Error *err);
/* The optimiser's settings from that point on: the checkpoint's, or the command's. */
const OptimizerConfig *resume_optimizer(const StartPoint *start_point, const TrainConfig *config);
