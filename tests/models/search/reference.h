/* OpenNMT-py 1.2's beam search the slow way: whole sequences, and every token of every hypothesis at every step. */
#pragma once

#include "models/search/config.h"
#include "tests/models/search/scripted.h"

enum { MAX_REFERENCE_BEAM = 8 };

typedef struct Sequence {
    int length;
    int32_t ids[MAX_SCRIPT_TOKENS];
    float score;
} Sequence;

/* Fills best[n_best], without </s>. The config has an explicit max_length, and at most one exempt letter. */
void reference_search(const Script *script, const SearchConfig *config, const Sequence *source, const Sequence *prefix,
                      Sequence *best);
