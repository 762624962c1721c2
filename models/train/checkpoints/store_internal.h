/* The inside of a store, which the search for a checkpoint to resume from shares. */
#pragma once

#include "core/io/path_lock.h"
#include "models/train/checkpoints/upload_queue.h"

/* In the order of what reading from them costs. */
typedef enum Place {
    PLACE_DISK,  /* where a save goes first: the prefix itself, or the spool */
    PLACE_MOUNT, /* the prefix, if it is not on a local disk */
    PLACE_REMOTE,
    PLACE_COUNT
} Place;

struct CheckpointStore {
    const CheckpointStoreConfig *config;
    CheckpointDir *dirs[PLACE_COUNT]; /* NULL where there is none; all of them, if nothing is saved */
    PathLock lock;                    /* on the prefix */
    SyncedInputs *inputs;
    UploadQueue *queue;
    bool remote_is_down; /* it could not be listed at the start */
    bool has_uploaders;
    Error uploader_error;     /* why not */
    bool removes_new_folders; /* until the run begins, so that one that is refused leaves nothing */
    size_t old_folder_length; /* how much of the prefix's folder was there before */

    Retention retention;
    uint64_t checkpoint_bytes;
    double write_seconds; /* 0 until a save has been timed */
    int64_t saved_step;   /* of the newest sound checkpoint, or -1 */
    bool failed;          /* the latest save did */
    Error failure;
};

/* Tells the store which run it serves, and the step that it starts from. */
void store_adopt(CheckpointStore *store, const RunRecord *run, int64_t step);
