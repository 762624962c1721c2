/* The checkpoints of one prefix in one place: on a disk, on a mount or at a remote. It remembers what it has learnt of
 * each file for as long as the file stays the same. One thread at a time.
 *
 * A checkpoint is STEM_step_N.pt, or STEM_step_N.line-XXXXXXXX.pt where another line of training holds that name. */
#pragma once

#include "core/cloud/remote.h"
#include "core/io/mount.h"
#include "models/train/checkpoints/summary.h"

typedef struct CheckpointEntry {
    char *name, *path; /* of a remote's file, `path` is for messages only */
    int64_t step;
    uint64_t size;
    double modified; /* seconds since 1970 */
    CheckpointSummary label;
    bool mentioned; /* the log has told of it */
} CheckpointEntry;

typedef struct CheckpointDir {
    char *folder, *stem; /* joined, they are the prefix */
    StorageKind kind;
    char *working_folder;                   /* for a relative path to a mount, or else NULL */
    int (*change_folder)(const char *path); /* optional: chdir, to enter working_folder again */
    Remote *remote;                         /* NULL for a path */
    Transfer transfer;
    CheckpointEntry *items; /* newest first */
    size_t count;
    FileList others; /* the rest of the files whose names begin like a checkpoint's */
} CheckpointDir;

/* Neither lists anything yet. */
CheckpointDir *checkpoint_dir_at_path(const char *prefix);
CheckpointDir *checkpoint_dir_at_remote(const char *address, const char *stem, Error *err);
void checkpoint_dir_free(CheckpointDir *dir);

/* To be freed. */
char *checkpoint_dir_name(const char *stem, int64_t step);
char *checkpoint_dir_side_name(const char *stem, int64_t step, uint64_t line);
/* The prefix that a checkpoint's path, or a guess at one, has before its step. To be freed. */
char *checkpoint_dir_prefix_in(const char *path);

/* Lists the files, which moves the items. A failure leaves them as they were. */
bool checkpoint_dir_refresh(CheckpointDir *dir, Error *err);
CheckpointEntry *checkpoint_dir_find(const CheckpointDir *dir, const char *name);
/* Removes the temporary files of commands that are gone. */
void checkpoint_dir_sweep(CheckpointDir *dir);
uint64_t checkpoint_dir_free_bytes(CheckpointDir *dir);

/* These fail only when the storage does. What they find is left in the label. */
bool checkpoint_dir_read_summary(CheckpointDir *dir, CheckpointEntry *saved, Error *err);
/* Opens and checks the whole of `path`, which is the file or a copy of it. For a file that is no good, `*checkpoint` is
 * NULL and `err` says why. */
bool checkpoint_dir_examine(CheckpointDir *dir, CheckpointEntry *saved, const char *path, Checkpoint **checkpoint,
                            Error *err);

/* Copies a local checkpoint to the shelf and checks the copy. With `likely_there`, it checks first. */
bool checkpoint_dir_put(CheckpointDir *dir, const char *source, const char *name, bool likely_there, Error *err);
/* SageMaker's uploader must not lose a file that it is busy with. */
bool checkpoint_dir_is_busy_with(const CheckpointDir *dir, const CheckpointEntry *saved);
/* The items after it move up. */
bool checkpoint_dir_remove(CheckpointDir *dir, CheckpointEntry *saved, Error *err);
