/* Copies a text while replacing ranges of it, from front to back. */
#pragma once

#include "tokenizers/ranges.h"

/* Starts as {input, output}. */
typedef struct Splice {
    Span input;
    Buffer *output;
    size_t at; /* the input before this has been copied or skipped */
} Splice;

/* Copies up to `offset`, which is not behind `at`, and returns the output, so that the caller can insert there. */
static inline Buffer *splice_insert(Splice *splice, size_t offset)
{
    REQUIRE(splice->at <= offset && offset <= splice->input.size);
    buffer_append(splice->output, span_range(splice->input, (ByteRange){splice->at, offset}));
    splice->at = offset;
    return splice->output;
}

/* The same, and skips the range. */
static inline Buffer *splice_replace(Splice *splice, ByteRange range)
{
    splice_insert(splice, range.start);
    splice->at = range.end;
    return splice->output;
}

static inline void splice_finish(Splice *splice)
{
    splice_insert(splice, splice->input.size);
}
