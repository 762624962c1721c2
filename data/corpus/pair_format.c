#include "data/corpus/pair_format.h"

#include "data/corpus/zip_members.h"

LineReader *pair_file_open_text(const PairFile *file, Side side, Error *err)
{
    ReadOptions reading = file->reading[side];
    reading.raw = true;
    if (!file->member[side])
        return lines_open_as(file->path[side], &reading, err);
    Stream *stream = zip_member_open(file->path[side], file->member[side], err);
    return stream ? lines_open_stream(stream, &reading, err) : NULL;
}

bool pair_text_to_line(Span text, Buffer *line, Error *err)
{
    buffer_truncate(line, 0);
    char *start = buffer_extend(line, text.size), *out = start;
    bool after_space = false;
    for (const char *at = text.data; at < text.data + text.size; at++) {
        const bool is_space = *at == ' ' || *at == '\0' || (*at >= '\t' && *at <= '\r');
        if (!is_space && after_space && out > start)
            *out++ = ' ';
        if (!is_space)
            *out++ = *at;
        after_space = is_space;
    }
    buffer_truncate(line, out - start);
    return lines_check_limits(buffer_span(line), err);
}
