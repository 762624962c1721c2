/* Lists, verifies, uploads and removes the checkpoints of one prefix in one directory: on a disk, a mount or a remote.
 * It caches each file's summary until the file changes. One thread at a time.
 *
 * A checkpoint is STEM_step_N.pt, or STEM_step_N.line-XXXXXXXX.pt where another run or branch has that name. */
#pragma once

#include "core/cloud/remote.h"
#include "core/io/mount.h"
#include "models/train/checkpoints/summary.h"

typedef struct CheckpointEntry {
    char *name, *path; /* of a remote's file, `path` is for messages only */
    int64_t step;
    uint64_t size;
    double modified; /* seconds since 1970 */
    CheckpointSummary summary;
    bool warned; /* the log has said that it is another run's or branch's */
} CheckpointEntry;

typedef struct CheckpointDir {
    char *folder, *stem; /* joined, they are the prefix */
    StorageKind kind;
    char *working_folder;                   /* for a relative path to a mount, or else NULL */
    int (*change_folder)(const char *path); /* optional: chdir, to enter working_folder again */
    Remote *remote;                         /* NULL for a path */
    Transfer transfer;
    CheckpointEntry *entries; /* newest first */
    size_t count;
    FileList others; /* the rest of the files whose names begin like a checkpoint's */
} CheckpointDir;

/* Neither lists anything yet. */
CheckpointDir *checkpoint_dir_at_path(const char *prefix);
CheckpointDir *checkpoint_dir_at_remote(const char *address, const char *stem, Error *err);
void checkpoint_dir_free(CheckpointDir *dir);
DEFINE_AUTO_PTR(CheckpointDir, checkpoint_dir_free)

/* To be freed. */
char *checkpoint_dir_name(const char *stem, int64_t step);
char *checkpoint_dir_branch_name(const char *stem, int64_t step, uint64_t branch);
/* The prefix that a checkpoint's path, or a guess at one, has before its step. To be freed. */
char *checkpoint_dir_prefix_in(const char *path);

/* Lists the files, which invalidates pointers to entries. A failure leaves them as they were. */
bool checkpoint_dir_refresh(CheckpointDir *dir, Error *err);
CheckpointEntry *checkpoint_dir_find(const CheckpointDir *dir, const char *name);
/* Removes the temporary files of processes that have ended. */
void checkpoint_dir_remove_leftovers(CheckpointDir *dir);
uint64_t checkpoint_dir_free_bytes(CheckpointDir *dir);

/* These fail only when the storage does. What they find is left in the summary. */
bool checkpoint_dir_read_summary(CheckpointDir *dir, CheckpointEntry *entry, Error *err);
/* Opens and checks the whole of `path`, which is the file or a copy of it. For an unusable file, `*checkpoint` is
 * NULL and `err` says why. */
bool checkpoint_dir_verify(CheckpointDir *dir, CheckpointEntry *entry, const char *path, ModelFile **checkpoint,
                           Error *err);
/* Lists the files again, and verifies and opens one that was just written. NULL unless it is usable. */
CheckpointEntry *checkpoint_dir_verify_new(CheckpointDir *dir, const char *name, ModelFile **checkpoint, Error *err);

/* Copies a local checkpoint here and verifies the copy. With `likely_there`, an identical file is not copied again. */
bool checkpoint_dir_upload(CheckpointDir *dir, const char *source, const char *name, bool likely_there, Error *err);
/* Whether SageMaker is copying the file to S3, so that it must not be removed. */
bool checkpoint_dir_is_uploading(const CheckpointDir *dir, const CheckpointEntry *entry);
/* The entries after it move up. */
bool checkpoint_dir_remove(CheckpointDir *dir, CheckpointEntry *entry, Error *err);
