/* Whether a data set is what a job would make. Paths, dates and thread counts play no part. */
#pragma once

#include "data/corpus/job.h"

/* Hashes of a job's options. */
typedef struct Fingerprint {
    uint64_t options;
    /* As ferry 0.1.0 recorded them. It kept validation overlap and all characters, and checked nothing. */
    uint64_t options_0_1;
} Fingerprint;

/* `listed` holds what the job's vocabulary files do. */
Fingerprint fingerprint_options(const Preprocess *job, const Counter listed[SIDE_COUNT]);
/* Chains the hash of one corpus's lines, as its PairReader gives it. The order of the corpora is in the options. */
uint64_t fingerprint_add_text(uint64_t hash, uint64_t corpus_hash);

/* Applies job->replacement: says whether to make the data set, or fails. To mend a data set of 0.1.0, it changes the
 * job's filters and the fingerprint to that release's, so that the shards come out as they were. */
bool fingerprint_decide(Preprocess *job, Fingerprint *fingerprint, bool *make, Error *err);
