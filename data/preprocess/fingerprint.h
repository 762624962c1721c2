/* Whether a data set is what a job would make. Paths, dates and thread counts play no part. */
#pragma once

#include "data/preprocess/preprocess.h"

/* `listed` holds what the job's vocabulary files do. */
uint64_t fingerprint_options(const Preprocess *job, const Counter listed[SIDE_COUNT]);
/* Chains the hash of one corpus's lines, as its PairReader gives it. The order of the corpora is in the options. */
uint64_t fingerprint_add_text(uint64_t hash, uint64_t corpus_hash);

/* Applies job->replacement: says whether to make the data set, or fails. */
bool fingerprint_decide(const Preprocess *job, uint64_t options_hash, bool *make, Error *err);
