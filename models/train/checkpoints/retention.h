/* Which files of a shelf are the run's own, which of those stay, and what a new one is called. Nothing is removed
 * until a newer checkpoint on the same shelf has been verified, and never a file of another run or line. */
#pragma once

#include "models/train/checkpoints/config.h"
#include "models/train/checkpoints/directory.h"

typedef struct Retention {
    const CheckpointStoreConfig *config;
    RunRecord run; /* only its id and its stretches */
    int64_t step;  /* the newest that the run has reached */
    const char *start_path;
    /* Optional. Asked before a file is removed; false puts that off. */
    bool (*release)(void *context, const char *path);
    void *context;
} Retention;

/* By its label, which must have been read. It may be damaged. */
bool retention_owns(const Retention *retention, const CheckpointEntry *saved);
/* The validation of a checkpoint's own step, or NULL. */
const Validation *entry_validation(const CheckpointEntry *saved);
/* Whether it must stay: it is one of the best, the -train_from file or read-only, or an upload needs it. */
bool retention_protects(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *saved);

/* The name for the run's checkpoint of `step`, to be freed: the plain one, unless that would cost someone else's. */
char *retention_place(const Retention *retention, CheckpointDir *dir, int64_t step, Error *err);
/* Tells, once each, of the other lines and runs among the `depth` newest files. */
bool retention_survey(const Retention *retention, CheckpointDir *dir, size_t depth, Error *err);
/* Removes what -keep_checkpoint and -keep_best leave out, and temporary saves that have been overtaken. */
bool retention_prune(const Retention *retention, CheckpointDir *dir, Error *err);
/* Removes those that will be missed least, to free at least `bytes`, and logs each with `reason`. */
void retention_prune_for_space(const Retention *retention, CheckpointDir *dir, uint64_t bytes, const char *reason);
/* Before writing `size` bytes: thins the shelf if it is full, or was on the last attempt, and if thinning is allowed.
 */
void retention_make_room(const Retention *retention, CheckpointDir *dir, uint64_t size, int failures,
                         const Error *failure);
/* Logs the disk space that the run will need and what is free: as a warning, if it will not fit. */
void retention_log_space(const CheckpointStoreConfig *config, const StorePlan *plan, CheckpointDir *dir);

enum { SIZE_TEXT = 16 };

/* As in "1.5 GB". Returns `text`. */
const char *format_size(char text[SIZE_TEXT], double bytes);
