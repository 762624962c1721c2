/* Turns parallel text into a data set, or into vocabulary files. Memory grows with the number of distinct words, and up
 * to a limit with filters.duplicates. The result does not depend on the number of threads. */
#pragma once

#include "data/corpus/job.h"

bool preprocess_run(const PreprocessJob *job, Error *err);

/* Counts the tokens of `sample` lines of each training corpus, or of all if that is not positive, into the files
 * that job->vocab names. */
bool preprocess_count(const PreprocessJob *job, int64_t sample, Error *err);
