/* One attempt to get one checkpoint onto a mount or a remote. */
#pragma once

#include "models/train/checkpoints/retention.h"

typedef struct Parcel {
    char *path;
    int64_t step;
    uint64_t size;
    uint32_t checksum; /* its label's */
    bool may_thin;
    int failures; /* of the attempts just before */
} Parcel;

/* `err` comes in with the last of those failures. `seconds` is 0 if the file was there already. */
bool deliver(Shelf *shelf, const Retention *retention, const Parcel *parcel, double *seconds, Error *err);
