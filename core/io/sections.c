#include "core/io/sections.h"

#include <inttypes.h>

enum { TAG_SIZE = 4 };

void sections_begin(Buffer *bytes, const Format *format)
{
    buffer_append(bytes, span_of(format->signature));
    buffer_append_varint(bytes, format->version);
}

void sections_add(Buffer *bytes, const Format *format, int section, Span contents)
{
    if (!contents.size)
        return;
    buffer_append(bytes, (Span){format->tags[section], TAG_SIZE});
    buffer_append_sized(bytes, contents);
}

void sections_move(Buffer *bytes, const Format *format, int section, Buffer *contents)
{
    sections_add(bytes, format, section, buffer_span(contents));
    buffer_truncate(contents, 0);
}

bool sections_read(Span bytes, const Format *format, Span *sections, Error *err)
{
    Cursor cursor = {bytes};
    if (!span_equal(cursor_take(&cursor, strlen(format->signature)), span_of(format->signature)))
        return fail(err, "not a %s of ferry's", format->name);
    uint64_t version = cursor_varint(&cursor);
    if (version > format->version)
        return fail(err, "the %s has version %" PRIu64 ", and this ferry reads up to %u; use a newer ferry",
                    format->name, version, format->version);
    for (int i = 0; i < format->tag_count; i++)
        sections[i] = span_of("");
    while (cursor.rest.size) {
        Span tag = cursor_take(&cursor, TAG_SIZE), contents = cursor_sized(&cursor);
        if (cursor.failed)
            break;
        int section = 0;
        while (section < format->tag_count && !span_equal(tag, span_of(format->tags[section])))
            section++;
        if (section < format->tag_count)
            sections[section] = contents;
        else if (tag.data[0] >= 'A' && tag.data[0] <= 'Z')
            return fail(err, "the %s has a section that this ferry does not know; use a newer ferry", format->name);
    }
    return (!cursor.failed && version > 0) || fail(err, "the %s is damaged", format->name);
}
