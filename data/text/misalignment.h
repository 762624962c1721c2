/* Finds the line at which two parallel files become misaligned, from the lengths of their lines: a long sentence has a
 * long translation. */
#pragma once

#include "data/text/lines.h"

typedef struct Misalignment {
    int64_t line;    /* the first line of the shorter file that matches another line better than its own, or 0 */
    int64_t matches; /* that other line */
    bool aligned;    /* no shift was found, and the last lines of the shorter file clearly match their own */
} Misalignment;

/* Reads both from their start. `longer` has `extra` lines more. */
Misalignment misalignment_find(LineReader *shorter, LineReader *longer, int64_t extra);
