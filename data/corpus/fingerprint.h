/* Decides whether an existing data set is up to date, by hashes of its options and text. Paths, dates and thread counts
 * are ignored. */
#pragma once

#include "data/corpus/job.h"

/* Hashes of a job's options. */
typedef struct Fingerprint {
    uint64_t options;
    /* As ferry 0.1.0 recorded them. It kept validation overlap and all characters, and checked nothing. */
    uint64_t options_0_1;
} Fingerprint;

/* `listed` holds the contents of the job's vocabulary files. */
Fingerprint fingerprint_options(const PreprocessJob *job, const Counter listed[SIDE_COUNT]);
/* Chains the hash of one corpus's lines, as its PairReader gives it. The order of the corpora is in the options. */
uint64_t fingerprint_add_text(uint64_t hash, uint64_t corpus_hash);

typedef enum Decision { DECISION_MAKE, DECISION_REPAIR, DECISION_KEEP } Decision;

/* Applies job->replacement: decides what becomes of the data set, or fails. To repair a data set of 0.1.0, it
 * changes the job's filters and the fingerprint to that release's, so that the shards come out the same. */
bool fingerprint_decide(PreprocessJob *job, Fingerprint *fingerprint, Decision *decision, Error *err);
