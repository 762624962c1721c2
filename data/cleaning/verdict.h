/* Why cleaning drops a pair. */
#pragma once

#include "core/base/bytes.h"
#include "tokenizers/batch.h"

/* The classifier chooses among the first CLASS_COUNT, and rules find the others. */
typedef enum Verdict {
    VERDICT_KEPT,
    VERDICT_SWAPPED,
    VERDICT_OTHER_LANGUAGE,
    VERDICT_MISALIGNED,
    VERDICT_TRUNCATED,
    VERDICT_MERGED,
    CLASS_COUNT,
    VERDICT_UNREADABLE = CLASS_COUNT,
    VERDICT_EMPTY,
    VERDICT_ENCODING,
    VERDICT_MARKUP,
    VERDICT_COPY,
    VERDICT_DUPLICATE,
    VERDICT_COUNT
} Verdict;

/* Valid UTF-8. */
typedef struct TextPair {
    Span side[SIDE_COUNT];
} TextPair;
