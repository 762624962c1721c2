/* One attempt to get one checkpoint onto a mount or a remote. */
#pragma once

#include "models/train/checkpoints/retention.h"

typedef struct Upload {
    char *path;
    int64_t step;
    uint64_t size;
    uint32_t checksum; /* its label's */
    bool may_prune_for_space;
    int failures; /* of the attempts just before */
} Upload;

/* `err` comes in with the last of those failures. `seconds` is 0 if the file was there already. */
bool deliver(CheckpointDir *dir, const Retention *retention, const Upload *upload, double *seconds, Error *err);
