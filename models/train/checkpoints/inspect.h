/* Looking over the checkpoints of a prefix, outside any run. */
#pragma once

#include "models/train/checkpoints/retention.h"

/* Lists PREFIX or REMOTE:PATH/PREFIX, and reads every label. */
CheckpointDir *inspect_open(const char *prefix, Error *err);
/* Fails, naming the newest, if `path` does not exist and its prefix has checkpoints. Other faults are the reader's. */
bool inspect_check_name(const char *path, Error *err);
/* Checks every checksum, for which a remote's file is fetched. Fails only when the storage does. */
bool inspect_verify(CheckpointDir *dir, CheckpointEntry *saved, Error *err);
/* The checkpoint that training would continue from, as far as is known; or NULL. */
CheckpointEntry *inspect_newest(const CheckpointDir *dir);

/* These two verify what they choose, and fail only when the storage does. `*newest` is NULL if none is sound. */
bool inspect_verify_newest(CheckpointDir *dir, CheckpointEntry **newest, Error *err);
/* Moves `*chosen` from a run's newest checkpoint to the sound one that validated best, if any was validated. */
bool inspect_prefer_best(CheckpointDir *dir, Metric metric, CheckpointEntry **chosen, Error *err);

/* A checkpoint falls short if it misses any of these. 0 stands for no bar. */
typedef struct Bar {
    double accuracy, perplexity, bleu;
} Bar;

/* Whether `saved` may go for its scores. One that has none is judged by the validations on both sides of it, and
 * stays if either is good enough or none has followed. The newest, and the best by each score, always stay. */
bool inspect_rejects(const CheckpointDir *dir, const CheckpointEntry *newest, const CheckpointEntry *saved, Bar bar);
