#include "models/translate/rewriter.h"

#include "core/base/span.h"

typedef enum Version { ORIGINAL, COPY } Version;

typedef struct Replacement {
    ByteRange in[2]; /* by Version */
} Replacement;

void rewriter_start(Rewriter *rewriter, Span original)
{
    rewriter->original = original;
    rewriter->done = 0;
    rewriter->count = 0;
    buffer_truncate(&rewriter->text, 0);
}

ByteRange rewriter_replace(Rewriter *rewriter, ByteRange range, Span text)
{
    REQUIRE(rewriter->done <= range.start && range.start <= range.end && range.end <= rewriter->original.size);
    buffer_append(&rewriter->text, text_in(rewriter->original, (ByteRange){rewriter->done, range.start}));
    const ByteRange written = {rewriter->text.size, rewriter->text.size + text.size};
    buffer_append(&rewriter->text, text);
    rewriter->done = range.end;
    RESERVE(rewriter->replacements, rewriter->capacity, (size_t)rewriter->count + 1);
    rewriter->replacements[rewriter->count++] = (Replacement){{range, written}};
    return written;
}

Span rewriter_finish(Rewriter *rewriter)
{
    buffer_append(&rewriter->text, span_after(rewriter->original, rewriter->done));
    return buffer_span(&rewriter->text);
}

void rewriter_free(Rewriter *rewriter)
{
    buffer_free(&rewriter->text);
    free(rewriter->replacements);
}

static size_t map_offset(const Rewriter *rewriter, size_t offset, Version from, Version to)
{
    int begun = 0;
    for (int high = rewriter->count; begun < high;) {
        const int middle = begun + (high - begun) / 2;
        if (rewriter->replacements[middle].in[from].start <= offset)
            begun = middle + 1;
        else
            high = middle;
    }
    if (!begun)
        return offset;
    const ByteRange *last = rewriter->replacements[begun - 1].in;
    return offset < last[from].end ? last[to].start : last[to].end + (offset - last[from].end);
}

size_t rewriter_original_offset(const Rewriter *rewriter, size_t offset)
{
    return map_offset(rewriter, offset, COPY, ORIGINAL);
}

size_t rewriter_new_offset(const Rewriter *rewriter, size_t offset)
{
    return map_offset(rewriter, offset, ORIGINAL, COPY);
}

int ranges_find(const ByteRange *ranges, int count, size_t offset)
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
