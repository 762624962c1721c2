/* Learns what is normal from a sample of a corpus, and then judges each pair by itself. docs/development/cleaning.md
 * gives the method. No result depends on the number of threads. */
#pragma once

#include "core/base/threads.h"
#include "data/cleaning/verdict.h"

/* With fewer different pairs than this, only the rules apply. */
enum { MIN_LEARNT_PAIRS = 500 };

typedef struct Cleaner Cleaner;

/* The sample is in the corpus's order, and is not needed afterwards. */
Cleaner *cleaner_learn(const TextPair *sample, int count, ThreadPool *pool);
void cleaner_free(Cleaner *cleaner);
DEFINE_AUTO_PTR(Cleaner, cleaner_free)

/* `thread` is the pool's. Finding duplicates is left to the caller: they have the same `hash`, which ignores case and
 * spaces. */
Verdict cleaner_judge(Cleaner *cleaner, int thread, TextPair pair, uint64_t *hash);
