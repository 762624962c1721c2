/* Removes repetition loops, in which a model says the same thing over and over, from what a search found. */
#pragma once

#include "tokenizers/encode.h"

typedef struct LoopRules {
    const EncodedLine *source; /* what it repeats, a translation may repeat as often */
    const Vocab *vocab;        /* the target's */
    int first;                 /* the tokens before this one were forced */
    int fewest;                /* that must be left */
    bool capped;               /* the search ended at its length limit, not with </s> */
} LoopRules;

/* Leaves one repeat of each loop, in place, and returns the new length. */
int loops_cut(int32_t *ids, int length, const LoopRules *rules);
