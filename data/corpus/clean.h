/* Cleans corpora in two passes: one draws a sample of bounded size to learn from, and one judges every pair. Beyond
 * that, memory grows only with the hashes that find duplicates, up to their limit. */
#pragma once

#include "data/corpus/corpus.h"

typedef struct CleanJob {
    const CorpusText *corpora; /* all in one pair of languages */
    int corpus_count;
    const char *output, *rejected; /* for the pairs that are kept and dropped; either may be NULL */
    PairSet *dropped;              /* NULL, or one for each corpus */
    int threads;
    int duplicates_memory; /* in MiB */
} CleanJob;

/* Logs a count and an example for each reason. */
bool clean_run(const CleanJob *job, Error *err);
