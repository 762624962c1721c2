/* Lists, verifies and chooses among the checkpoints of a prefix, for commands other than a running `train`. */
#pragma once

#include "models/train/checkpoints/retention.h"

/* Lists PREFIX or REMOTE:PATH/PREFIX, and reads every summary. */
CheckpointDir *inspect_open(const char *prefix, Error *err);
/* Fails, naming the newest, if `path` does not exist and its prefix has checkpoints. Reports no other fault. */
bool inspect_check_name(const char *path, Error *err);
/* Checks every checksum, for which a remote's file is fetched. Fails only when the storage does. */
bool inspect_verify(CheckpointDir *dir, CheckpointEntry *entry, Error *err);
/* The checkpoint that training would continue from, as far as is known; or NULL. */
CheckpointEntry *inspect_newest(const CheckpointDir *dir);

/* These two verify what they choose, and fail only when the storage does. `*newest` is NULL if none is intact. */
bool inspect_verify_newest(CheckpointDir *dir, CheckpointEntry **newest, Error *err);
/* Moves `*chosen` from a run's newest checkpoint to the intact one that validated best, if any was validated. */
bool inspect_prefer_best(CheckpointDir *dir, Metric metric, CheckpointEntry **chosen, Error *err);

/* The validation scores that a checkpoint must reach to be kept. 0 stands for no threshold. */
typedef struct Thresholds {
    double accuracy, perplexity, bleu;
} Thresholds;

/* Whether `entry` may be pruned for its scores. One that has none is judged by the validations on both sides of it, and
 * stays if either is good enough or none has followed. The newest, and the best by each score, always stay. */
bool inspect_rejects(const CheckpointDir *dir, const CheckpointEntry *newest, const CheckpointEntry *entry,
                     Thresholds thresholds);
