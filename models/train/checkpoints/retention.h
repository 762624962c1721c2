/* Checkpoint retention: which files in a directory are the run's own, which of those are pruned, and what a new one is
 * called. None is removed until a newer one in the same directory has been verified, nor one of another run or branch.
 */
#pragma once

#include "models/train/checkpoints/config.h"
#include "models/train/checkpoints/directory.h"

typedef struct Retention {
    const CheckpointStoreConfig *config;
    RunRecord run; /* only its id and its segments */
    int64_t step;  /* the newest that the run has reached */
    const char *start_path;
    /* Optional. If it returns false, the file stays for now. */
    bool (*before_remove)(void *context, const char *path);
    void *context;
} Retention;

/* Whether the file is this run's, on its branch, and not ahead of it. Its summary must have been read. It may be
 * damaged. */
bool retention_owns(const Retention *retention, const CheckpointEntry *entry);
/* The validation of a checkpoint's own step, or NULL. */
const Validation *entry_validation(const CheckpointEntry *entry);
/* Whether it must stay: it is one of the best, the -train_from file or read-only, or an upload needs it. */
bool retention_protects(const Retention *retention, const CheckpointDir *dir, const CheckpointEntry *entry);

/* Lists the directory again, and returns the name for the run's checkpoint of `step`, to be freed: the plain one,
 * unless that would overwrite another run's or branch's. */
char *retention_choose_name(const Retention *retention, CheckpointDir *dir, int64_t step, Error *err);
/* Warns, once each, of the other branches and runs among the `depth` newest files. */
bool retention_warn_of_others(const Retention *retention, CheckpointDir *dir, size_t depth, Error *err);
/* Removes what -keep_checkpoint and -keep_best leave out, and temporary saves that newer ones have replaced. */
bool retention_prune(const Retention *retention, CheckpointDir *dir, Error *err);
/* Removes the least useful checkpoints, to free at least `bytes`, and logs each with `reason`. */
void retention_prune_for_space(const Retention *retention, CheckpointDir *dir, uint64_t bytes, const char *reason);
/* Before writing `size` bytes: with prune_when_full, prunes a directory that is full or was at the last attempt. */
void retention_make_room(const Retention *retention, CheckpointDir *dir, uint64_t size, int failures,
                         const Error *failure);
/* Logs the disk space that the run will need and what is free: as a warning, if it will not fit. */
void retention_log_space(const CheckpointStoreConfig *config, const StorePlan *plan, CheckpointDir *dir);

enum { SIZE_TEXT = 16 };

/* As in "1.5 GB". Returns `text`. */
const char *format_size(char text[SIZE_TEXT], double bytes);
