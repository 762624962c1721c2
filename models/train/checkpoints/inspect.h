/* Looking over the checkpoints of a prefix, outside any run. */
#pragma once

#include "models/train/checkpoints/retention.h"

/* Lists PREFIX or REMOTE:PATH/PREFIX, and reads every label. */
Shelf *review_open(const char *prefix, Error *err);
/* Fails, naming the newest, if `path` does not exist and its prefix has checkpoints. Other faults are the reader's. */
bool review_check_name(const char *path, Error *err);
/* Checks every checksum, for which a remote's file is fetched. Fails only when the storage does. */
bool review_verify(Shelf *shelf, Saved *saved, Error *err);
/* The checkpoint that training would continue from, as far as is known; or NULL. */
Saved *review_newest(const Shelf *shelf);

/* These two verify what they choose, and fail only when the storage does. `*newest` is NULL if none is sound. */
bool review_verify_newest(Shelf *shelf, Saved **newest, Error *err);
/* Moves `*chosen` from a run's newest checkpoint to the sound one that validated best, if any was validated. */
bool review_prefer_best(Shelf *shelf, Metric metric, Saved **chosen, Error *err);

/* A checkpoint falls short if it misses any of these. 0 stands for no bar. */
typedef struct Bar {
    double accuracy, perplexity, bleu;
} Bar;

/* Whether `saved` may go for its scores. One that has none is judged by the validations on both sides of it, and
 * stays if either is good enough or none has followed. The newest, and the best by each score, always stay. */
bool review_rejects(const Shelf *shelf, const Saved *newest, const Saved *saved, Bar bar);
