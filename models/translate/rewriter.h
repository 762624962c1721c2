/* Writes a copy of a text with some ranges replaced, and maps offsets between the two. */
#pragma once

#include "tokenizers/encode.h"

/* Zero it once, and reuse it. */
typedef struct Rewriter {
    Span original;
    Buffer text;
    size_t done; /* of the original: the end of the last replacement */
    struct Replacement *replacements;
    int count;
    size_t capacity;
} Rewriter;

/* The original must last until rewriter_finish. */
void rewriter_start(Rewriter *rewriter, Span original);
/* Ranges come in order, and may be empty. Returns where the new text lies. */
ByteRange rewriter_replace(Rewriter *rewriter, ByteRange range, Span text);
Span rewriter_finish(Rewriter *rewriter);
void rewriter_free(Rewriter *rewriter);

/* From the copy to the original, and back. An offset inside a replacement goes to its start. */
size_t rewriter_original_offset(const Rewriter *rewriter, size_t offset);
size_t rewriter_new_offset(const Rewriter *rewriter, size_t offset);

static inline Span text_in(Span text, ByteRange range)
{
    return (Span){text.data + range.start, range.end - range.start};
}

/* `part` points into `text`. */
static inline ByteRange range_in(Span text, Span part)
{
    return (ByteRange){part.data - text.data, part.data + part.size - text.data};
}

static inline bool ranges_overlap(ByteRange a, ByteRange b)
{
    return a.start < b.end && b.start < a.end;
}

/* The index of the first of some ordered ranges that ends after `offset`, or `count`. */
int ranges_find(const ByteRange *ranges, int count, size_t offset);
