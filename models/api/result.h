/* A Translation in the public form, in one block of memory that outlasts the translator's own. */
#pragma once

#include "models/api/ferry.h"
#include "models/translate/segment.h"

#include <sys/queue.h>

typedef struct Result {
    STAILQ_ENTRY(Result) link;
    const ByteRange *spans;   /* as in the Translation */
    ferry_translation best[]; /* n_best of them */
} Result;

/* To be freed with free(). */
Result *result_create(const Translation *translation, int span_count, bool with_links, Error *err);
