/* Time-major order, as in PyTorch's PackedSequence: every first token, then every second, and so on. The
 * longest sentences come first, so those still running at any step are a prefix of those at the step before. */
#pragma once

#include "core/compute/pass.h"

typedef struct TimeMajor {
    int steps;
    Layout whole;
    Layout *step;             /* [steps] */
    int *first_row;           /* [steps] */
    const int32_t *sentences; /* host: the sentences, longest first */
    /* Device indices for op_gather: */
    const int32_t *from_packed, *to_packed; /* rows */
    const int32_t *from_sentences;          /* a row for each sentence into the order of the first step */
    const int32_t *last_rows;               /* each sentence's last step */
} TimeMajor;

/* With `reverse`, each sentence is read from its end. */
const TimeMajor *time_major_of(Pass *p, const Layout *layout, bool reverse);
