#include "data/lines.h"

#include "core/clock.h"
#include "core/memory.h"
#include "data/stream.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <stdlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct LineReader {
    Stream *stream;
    Buffer text;
    size_t start;    /* of the next line in `text` */
    size_t searched; /* no line ends between `start` and here */
    char ending;
    int64_t number;
    bool failed; /* lines_idle cannot report an error, so it waits here */
    Error error;
};

LineReader *lines_open(const char *path, Error *err)
{
    Stream *stream = stream_open(path, err);
    if (!stream)
        return NULL;
    LineReader *reader = mem_alloc(1, sizeof *reader);
    reader->stream = stream;
    reader->ending = '\n';
    buffer_extend(&reader->text, 0);
    return reader;
}

void lines_close(LineReader *reader)
{
    if (!reader)
        return;
    stream_close(reader->stream);
    buffer_free(&reader->text);
    free(reader);
}

/* Moves `searched` to the next line ending, if one has been read. */
static bool find_ending(LineReader *reader)
{
    const Buffer *text = &reader->text;
    const char *found = memchr(text->data + reader->searched, reader->ending, text->size - reader->searched);
    reader->searched = found ? (size_t)(found - text->data) : text->size;
    return found != NULL;
}

/* Whether reading on would not change the next line. */
static bool settled(LineReader *reader)
{
    return find_ending(reader) || reader->failed || stream_ended(reader->stream) ||
           reader->text.size - reader->start > MAX_LINE_BYTES + 1;
}

static void read_more(LineReader *reader)
{
    Buffer *text = &reader->text;
    memmove(text->data, text->data + reader->start, text->size - reader->start);
    buffer_truncate(text, text->size - reader->start);
    reader->searched -= reader->start;
    reader->start = 0;
    reader->failed = !stream_read(reader->stream, text, &reader->error);
}

static bool starts_with(Span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* By its byte order mark, or by the zero half of each of two Latin letters. */
static bool is_utf16(Span text)
{
    const char *c = text.data;
    return starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff") ||
           (text.size >= 4 && !c[0] == !c[2] && !c[1] == !c[3] && !c[0] != !c[1]);
}

static bool check_line(const LineReader *reader, Span line, Error *err)
{
    const char *name = lines_name(reader);
    if (reader->number == 1 && is_utf16((Span){line.data, reader->text.size}))
        return fail(err, "%s: the text is UTF-16; save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`",
                    name);
    if (line.size > MAX_LINE_BYTES)
        return fail(err, "%s: line %" PRId64 ": longer than the limit of %d bytes", name, reader->number,
                    MAX_LINE_BYTES);
    size_t valid = text_valid_prefix(line);
    return valid == line.size ||
           fail(err,
                "%s: line %" PRId64 ": invalid UTF-8 at byte %zu (0x%02x); convert the file to UTF-8, as iconv does",
                name, reader->number, valid + 1, (uint8_t)line.data[valid]);
}

static Span take_line(LineReader *reader)
{
    Span line = {reader->text.data + reader->start, reader->searched - reader->start};
    reader->start = reader->searched = MIN(reader->searched + 1, reader->text.size);
    reader->number++;
    while (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

LineStatus lines_next(LineReader *reader, Span *line, Error *err)
{
    while (!settled(reader))
        read_more(reader);
    if (reader->failed) {
        *err = reader->error;
        return LINE_FAILED;
    }
    /* An editor leaves a byte order mark in an empty file too. */
    Span rest = {reader->text.data + reader->start, reader->text.size - reader->start};
    if (!rest.size || span_equal(rest, span_of(BYTE_ORDER_MARK))) {
        reader->start = reader->text.size;
        return LINE_END;
    }
    if (reader->number == 0 && !find_ending(reader)) {
        reader->ending = '\r';
        reader->searched = 0;
        find_ending(reader);
    }
    *line = take_line(reader);
    if (!check_line(reader, *line, err))
        return LINE_FAILED;
    /* Files that were joined with cat have one in the middle. */
    while (starts_with(*line, BYTE_ORDER_MARK))
        *line = (Span){line->data + strlen(BYTE_ORDER_MARK), line->size - strlen(BYTE_ORDER_MARK)};
    const char *end = line->data + line->size;
    for (char *nul = memchr(line->data, '\0', line->size); nul; nul = memchr(nul, '\0', end - nul))
        *nul = ' ';
    return LINE_READ;
}

bool lines_idle(LineReader *reader, int milliseconds)
{
    double deadline = clock_seconds() + milliseconds / 1e3;
    while (!settled(reader)) {
        double left = deadline - clock_seconds();
        if (!stream_ready(reader->stream, (int)MAX(left * 1e3, 0)))
            return true;
        read_more(reader);
    }
    return false;
}

/* Reads on from `line`, the first one too many, to give both counts. A pipe may never end, so it gets a moment only. */
static void refuse_unequal(const LineReader *shorter, LineReader *longer, Span line, Error *err)
{
    enum { PIPE_MILLISECONDS = 1000 };
    double deadline = clock_seconds() + PIPE_MILLISECONDS / 1e3;
    LineStatus status = LINE_READ;
    bool blank = true;
    for (; status == LINE_READ; status = lines_next(longer, &line, err)) {
        blank = blank && text_count_words(line) == 0;
        if (!lines_size(longer) && (clock_seconds() > deadline || lines_idle(longer, PIPE_MILLISECONDS)))
            break;
    }
    if (status != LINE_FAILED)
        error_set(err, ERROR_FAILED,
                  "%s has %" PRId64 " lines, but %s has %s%" PRId64 "%s; they must match line for line",
                  lines_name(shorter), shorter->number, lines_name(longer), status == LINE_END ? "" : "at least ",
                  longer->number, blank ? ", and the extra ones at its end are blank" : "");
}

LineStatus lines_next_together(LineReader *const *readers, int count, Span *lines, Error *err)
{
    LineStatus first = lines_next(readers[0], &lines[0], err);
    for (int i = 1; i < count && first != LINE_FAILED; i++) {
        LineStatus status = lines_next(readers[i], &lines[i], err);
        if (status == first)
            continue;
        int shorter = first == LINE_END ? 0 : i, longer = i - shorter;
        if (status != LINE_FAILED)
            refuse_unequal(readers[shorter], readers[longer], lines[longer], err);
        return LINE_FAILED;
    }
    return first;
}

const char *lines_name(const LineReader *reader)
{
    return stream_name(reader->stream);
}

int64_t lines_number(const LineReader *reader)
{
    return reader->number;
}

uint64_t lines_offset(const LineReader *reader)
{
    return stream_offset(reader->stream, reader->text.size - reader->start);
}

uint64_t lines_size(const LineReader *reader)
{
    return stream_size(reader->stream);
}
