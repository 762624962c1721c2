/* Where two files that should match line for line stop doing so. A long sentence has a long translation, so that shows
 * in the lengths of their lines. */
#pragma once

#include "data/text/lines.h"

typedef struct Misalignment {
    int64_t line; /* the first of the shorter file that fits another line better than its own; 0 if none is seen */
    int64_t fits; /* that other line */
    bool in_step; /* there is no slip, and the last lines of the shorter file plainly fit their own */
} Misalignment;

/* Reads both from their start. `longer` has `extra` lines more. */
Misalignment misalignment_find(LineReader *shorter, LineReader *longer, int64_t extra);
