#include "models/translate/protection/edited_text.h"

#include "core/base/span.h"

typedef enum Version { ORIGINAL, COPY } Version;

typedef struct Replacement {
    ByteRange in[2]; /* by Version */
} Replacement;

void edited_text_start(EditedText *edited, Span original)
{
    edited->original = original;
    edited->done = 0;
    edited->count = 0;
    buffer_truncate(&edited->text, 0);
}

ByteRange edited_text_replace(EditedText *edited, ByteRange range, Span text)
{
    REQUIRE(edited->done <= range.start && range.start <= range.end && range.end <= edited->original.size);
    buffer_append(&edited->text, span_range(edited->original, (ByteRange){edited->done, range.start}));
    const ByteRange written = {edited->text.size, edited->text.size + text.size};
    buffer_append(&edited->text, text);
    edited->done = range.end;
    RESERVE(edited->replacements, edited->capacity, (size_t)edited->count + 1);
    edited->replacements[edited->count++] = (Replacement){{range, written}};
    return written;
}

Span edited_text_finish(EditedText *edited)
{
    buffer_append(&edited->text, span_after(edited->original, edited->done));
    return buffer_span(&edited->text);
}

void edited_text_free(EditedText *edited)
{
    buffer_free(&edited->text);
    free(edited->replacements);
}

static size_t map_offset(const EditedText *edited, size_t offset, Version from, Version to)
{
    int begun = 0;
    for (int high = edited->count; begun < high;) {
        const int middle = begun + (high - begun) / 2;
        if (edited->replacements[middle].in[from].start <= offset)
            begun = middle + 1;
        else
            high = middle;
    }
    if (!begun)
        return offset;
    const ByteRange *last = edited->replacements[begun - 1].in;
    return offset < last[from].end ? last[to].start : last[to].end + (offset - last[from].end);
}

size_t edited_text_original_offset(const EditedText *edited, size_t offset)
{
    return map_offset(edited, offset, COPY, ORIGINAL);
}

size_t edited_text_new_offset(const EditedText *edited, size_t offset)
{
    return map_offset(edited, offset, ORIGINAL, COPY);
}
