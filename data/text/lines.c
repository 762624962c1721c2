#include "data/text/lines.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "data/text/encoding.h"
#include "tokenizers/nfc.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <sys/stat.h>

#define DOS_END_OF_FILE "\x1a"

struct LineReader {
    Stream *stream;
    Decoder *decoder;
    char *path, *encoding; /* to read it again; the encoding may be NULL */
    bool raw, skips, offers_skipping;
    Buffer text, normal;
    size_t start;    /* of the next line in `text` */
    size_t searched; /* no line ends between `start` and here */
    char ending;
    int64_t number;
    bool failed; /* lines_idle cannot report an error, so `error` keeps it for lines_next */
    bool faulty; /* the last line is bad, and `fault` says how */
    Error error, fault;
};

static LineReader *create_reader(const char *path, const ReadOptions *options, Error *err)
{
    Decoder *decoder = decoder_create(options->encoding, err);
    if (!decoder)
        return NULL;
    LineReader *reader = mem_alloc(1, sizeof *reader);
    reader->decoder = decoder;
    reader->raw = options->raw;
    reader->skips = read_options_skip(options);
    reader->path = mem_strdup(path);
    reader->encoding = options->encoding ? mem_strdup(options->encoding) : NULL;
    reader->offers_skipping = options->on_error && !reader->skips;
    reader->ending = '\n';
    buffer_extend(&reader->text, 0);
    return reader;
}

LineReader *lines_open_as(const char *path, const ReadOptions *options, Error *err)
{
    LineReader *reader = create_reader(path, options, err);
    if (reader && (reader->stream = stream_open(path, err)))
        return reader;
    lines_close(reader);
    return NULL;
}

LineReader *lines_open_stream(Stream *stream, const ReadOptions *options, Error *err)
{
    LineReader *reader = create_reader("", options, err);
    if (reader)
        reader->stream = stream;
    else
        stream_close(stream);
    return reader;
}

void lines_close(LineReader *reader)
{
    if (!reader)
        return;
    stream_close(reader->stream);
    decoder_free(reader->decoder);
    buffer_free(&reader->text);
    buffer_free(&reader->normal);
    free(reader->path);
    free(reader->encoding);
    free(reader);
}

bool lines_can_reopen(const char *path)
{
    struct stat info;
    return strcmp(path, "-") != 0 && strcmp(path, "/dev/stdin") != 0 && stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

/* Moves `searched` to the next line ending, if one has been read. */
static bool find_ending(LineReader *reader)
{
    const Buffer *text = &reader->text;
    const char *found = memchr(text->data + reader->searched, reader->ending, text->size - reader->searched);
    reader->searched = found ? (size_t)(found - text->data) : text->size;
    return found != NULL;
}

static size_t max_buffered_line(const LineReader *reader)
{
    return reader->skips ? MAX_SKIPPED_LINE_BYTES : MAX_LINE_BYTES;
}

/* Whether the buffer holds the whole next line, or no more of it can be read. */
static bool has_next_line(LineReader *reader)
{
    return find_ending(reader) || reader->failed || stream_ended(reader->stream) ||
           reader->text.size - reader->start > max_buffered_line(reader) + 1;
}

static void read_more(LineReader *reader)
{
    Buffer *text = &reader->text;
    if (reader->start)
        memmove(text->data, text->data + reader->start, text->size - reader->start);
    buffer_truncate(text, text->size - reader->start);
    reader->searched -= reader->start;
    reader->start = 0;
    reader->failed = !decoder_read(reader->decoder, reader->stream, text, &reader->error);
    /* If there is no LF within the longest allowed line, the file is taken to end its lines with CR. */
    bool has_first_line = stream_ended(reader->stream) || text->size > MAX_LINE_BYTES + 1;
    if (reader->number == 0 && reader->ending == '\n' && has_first_line && !find_ending(reader) &&
        memchr(text->data, '\r', MIN(text->size, MAX_LINE_BYTES + 1))) {
        reader->ending = '\r';
        reader->searched = 0;
    }
}

static bool fail_utf16(const LineReader *reader, const char *encoding, Error *err)
{
    return fail(err, "the text seems to be %s with no byte order mark; %s%s", encoding,
                reader->encoding ? "add -encoding " : "save it as UTF-8", reader->encoding ? encoding : "");
}

/* Checks for errors that affect the rest of the file too, which -on_error skip cannot help with. */
static bool check_file(const LineReader *reader, Span line, Error *err)
{
    enum { TAR_MAGIC_OFFSET = 257 };
    Span held = buffer_span(&reader->text);
    const char *utf16 = reader->number == 1 && !decoder_encoding(reader->decoder) ? encoding_detect_utf16(held) : NULL;
    if (utf16)
        return fail_utf16(reader, utf16, err);
    if (reader->number == 1 && line.size > TAR_MAGIC_OFFSET && line.data[TAR_MAGIC_OFFSET - 1] == '\0' &&
        span_starts_with(span_after(line, TAR_MAGIC_OFFSET), "ustar"))
        return fail(err, "this is a tar archive; unpack it, and name the text inside");
    /* Files joined with cat: a UTF-16 byte order mark inside UTF-8, or inside UTF-16 of the other byte order. */
    if (decoder_encoding(reader->decoder)
            ? span_starts_with(line, "\xef\xbf\xbe")
            : (span_starts_with(line, "\xff\xfe") || span_starts_with(line, "\xfe\xff")) &&
                  memchr(line.data, '\0', line.size))
        return fail(err, "a part in another encoding, UTF-16, begins here; save the parts alike before joining them");
    if (reader->ending == '\r' && memchr(line.data, '\n', line.size))
        return fail(err, "the lines before this end with CR, and this one with LF; save the file with one kind");
    return line.size <= MAX_SKIPPED_LINE_BYTES ||
           fail(err, "longer than %d bytes, the limit even for a skipped line", MAX_SKIPPED_LINE_BYTES);
}

static bool check_encoding(const LineReader *reader, Span line, Error *err)
{
    size_t valid = text_valid_prefix(line);
    if (valid == line.size)
        return true;
    const char *encoding = decoder_encoding(reader->decoder);
    if (encoding)
        return fail(err, "invalid %s; check the file's encoding", encoding);
    return fail(err, "invalid UTF-8 at byte %zu (0x%02x); %s", valid + 1, (uint8_t)line.data[valid],
                reader->encoding ? "correct the line, or give -encoding if the whole file is in another encoding"
                                 : "save the file as UTF-8");
}

bool lines_check_limits(Span line, Error *err)
{
    if (line.size > MAX_LINE_BYTES)
        return fail(err, "longer than the limit of %d bytes; break the text into lines", MAX_LINE_BYTES);
    for (Span word; line.size > MAX_WORD_BYTES && text_next_word(&line, &word);)
        if (word.size > MAX_WORD_BYTES)
            return fail(err, "a word is longer than the limit of %d bytes; break it with spaces", MAX_WORD_BYTES);
    return true;
}

/* A line that is too long may have been cut within a character. */
static bool check_line(const LineReader *reader, Span line, Error *err)
{
    return (line.size > MAX_LINE_BYTES || check_encoding(reader, line, err)) && lines_check_limits(line, err);
}

static Span drop_boms(Span text)
{
    while (span_drop_prefix(&text, TEXT_BYTE_ORDER_MARK))
        continue;
    return text;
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

static void add_location(const LineReader *reader, bool skippable, Error *err)
{
    Error cause = *err;
    error_set(err, cause.kind, "%s: line %" PRId64 ": %s%s", lines_name(reader), reader->number, cause.message,
              skippable && reader->offers_skipping ? ", or skip such lines with -on_error skip" : "");
}

bool lines_reject(LineReader *reader, Error *err)
{
    add_location(reader, true, err);
    reader->fault = *err;
    reader->faulty = true;
    return reader->skips;
}

Span lines_peek(LineReader *reader)
{
    while (!has_next_line(reader))
        read_more(reader);
    return span_after(buffer_span(&reader->text), reader->start);
}

LineStatus lines_next(LineReader *reader, Span *line, Error *err)
{
    reader->faulty = false;
    Span rest = drop_boms(lines_peek(reader)); /* an editor leaves a byte order mark in an empty file too */
    if (reader->failed) {
        *err = reader->error;
        return LINE_FAILED;
    }
    if (stream_ended(reader->stream) && (!rest.size || span_equal(rest, span_of(DOS_END_OF_FILE)))) {
        reader->start = reader->searched = reader->text.size;
        return LINE_END;
    }
    *line = take_line(reader);
    if (!check_file(reader, *line, err)) {
        add_location(reader, false, err);
        return LINE_FAILED;
    }
    if (!check_line(reader, *line, err) && !lines_reject(reader, err))
        return LINE_FAILED;
    *line = drop_boms(*line); /* files that were joined with cat have one in the middle */
    const char *end = line->data + line->size;
    for (char *nul = memchr(line->data, '\0', line->size); nul; nul = memchr(nul, '\0', end - nul))
        *nul = ' ';
    if (!reader->raw && !reader->faulty)
        *line = nfc_view(*line, &reader->normal);
    return LINE_READ;
}

LineStatus lines_next_chunk(LineReader *reader, Span *chunk, Error *err)
{
    *chunk = lines_peek(reader);
    reader->start = reader->searched = reader->text.size;
    if (reader->failed)
        *err = reader->error;
    return reader->failed ? LINE_FAILED : chunk->size ? LINE_READ : LINE_END;
}

const char *lines_fault(const LineReader *reader)
{
    return reader->faulty ? reader->fault.message : NULL;
}

bool lines_idle(LineReader *reader, int milliseconds)
{
    double deadline = clock_seconds() + milliseconds / 1e3;
    while (!has_next_line(reader)) {
        double left = deadline - clock_seconds();
        if (!stream_ready(reader->stream, (int)MAX(left * 1e3, 0)))
            return true;
        read_more(reader);
    }
    return false;
}

LineReader *lines_reopen(const LineReader *reader)
{
    Error ignored;
    const ReadOptions options = {reader->encoding, "skip", .raw = true};
    return lines_can_reopen(reader->path) ? lines_open_as(reader->path, &options, &ignored) : NULL;
}

bool lines_read_whole(const char *path, const ReadOptions *options, size_t limit, Buffer *text, Error *err)
{
    AUTO_PTR(lines_close) LineReader *reader = lines_open_as(path, options, err);
    LineStatus status = LINE_FAILED;
    const size_t before = text->size;
    for (Span line; reader && (status = lines_next(reader, &line, err)) == LINE_READ;) {
        buffer_append(text, line);
        buffer_append_byte(text, '\n');
        if (text->size - before > limit)
            return fail(err, "%s: larger than the limit of %zu bytes", lines_name(reader), limit);
    }
    return status == LINE_END;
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
