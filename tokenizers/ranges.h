/* Converts between byte ranges and the text that they cover, and searches lists of them. */
#pragma once

#include "tokenizers/encode.h"

static inline Span span_range(Span text, ByteRange range)
{
    return (Span){text.data + range.start, range.end - range.start};
}

/* `part` points into `text`. */
static inline ByteRange range_in(Span text, Span part)
{
    return (ByteRange){part.data - text.data, part.data + part.size - text.data};
}

static inline bool range_is_empty(ByteRange range)
{
    return range.start == range.end;
}

static inline bool ranges_equal(ByteRange a, ByteRange b)
{
    return a.start == b.start && a.end == b.end;
}

static inline bool ranges_overlap(ByteRange a, ByteRange b)
{
    return a.start < b.end && b.start < a.end;
}

/* The index of the first of some ordered ranges that ends after `offset`, or `count`. */
static inline int ranges_find(const ByteRange *ranges, int count, size_t offset)
{
    int low = 0;
    for (int high = count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (ranges[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
