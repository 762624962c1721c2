/* Reads text files line by line, with decompression, decoding and NFC. docs/text.md gives the rules. */
#pragma once

#include "core/io/stream.h"

enum { MAX_LINE_BYTES = 1 << 20, MAX_WORD_BYTES = 1 << 16, MAX_SKIPPED_LINE_BYTES = 1 << 26 };

/* Zeroed options read UTF-8, normalise to NFC and stop at the first bad line. An error suggests -encoding or -on_error
 * only if that field is set, which shows that the command has the option. */
typedef struct ReadOptions {
    const char *encoding; /* a name that iconv knows */
    const char *on_error; /* "stop" or "skip" */
    bool raw;             /* leave out NFC, so that a line of UTF-8 stays byte for byte what it was */
} ReadOptions;

static inline bool read_options_skip(const ReadOptions *options)
{
    return options->on_error && strcmp(options->on_error, "skip") == 0;
}

typedef struct LineReader LineReader;

typedef enum LineStatus { LINE_FAILED, LINE_END, LINE_READ } LineStatus;

/* "-" is stdin. The text may be compressed with gzip or zstd, and be UTF-16 with a byte order mark. LF ends a line, and
 * so does CR in a file with no LF. */
LineReader *lines_open_as(const char *path, const ReadOptions *options, Error *err);
/* The same for a stream, which it takes over. */
LineReader *lines_open_stream(Stream *stream, const ReadOptions *options, Error *err);
void lines_close(LineReader *reader);
DEFINE_AUTO_PTR(LineReader, lines_close)
/* Whether the path names a file, which gives the same lines again, and not a pipe. */
bool lines_can_reopen(const char *path);
/* A second reader of the same file, from its start, without NFC and skipping bad lines. NULL for a pipe. */
LineReader *lines_reopen(const LineReader *reader);

/* The line is valid UTF-8, has no line ending, leading byte order mark or NUL, and is valid until the next call. Tabs
 * and other white space are kept. */
LineStatus lines_next(LineReader *reader, Span *line, Error *err);
/* The text that has been read ahead: at least the next line, and often many. It has not been checked yet. */
Span lines_peek(LineReader *reader);
/* For a parser that has no use for lines: takes the next part of the decoded text, which has not been checked. */
LineStatus lines_next_chunk(LineReader *reader, Span *chunk, Error *err);
/* Checks the limits on a line and its words, for valid UTF-8 that did not come from lines_next. */
bool lines_check_limits(Span line, Error *err);
/* With "skip", a bad line is read like any other, but may hold any bytes except LF and NUL. This then gives the
 * message for it, with the file and the line, until the next call. It is NULL for a good line. */
const char *lines_fault(const LineReader *reader);
/* Marks the last line as bad, for the cause in `err`. Without "skip" it fails, and adds the file and line to `err`. */
bool lines_reject(LineReader *reader, Error *err);
/* Whether lines_next would block on a pipe or a terminal, after waiting up to `milliseconds`. Invalidates the last
 * line. */
bool lines_idle(LineReader *reader, int milliseconds);

/* Appends all the lines, each with an LF, for a parser that wants them at once. */
bool lines_read_whole(const char *path, const ReadOptions *options, size_t limit, Buffer *text, Error *err);

/* For messages: the path or "standard input", and the number of the line last read, from 1. */
const char *lines_name(const LineReader *reader);
int64_t lines_number(const LineReader *reader);
/* For progress: bytes of the file consumed so far, and in all (0 where that is unknown). */
uint64_t lines_offset(const LineReader *reader);
uint64_t lines_size(const LineReader *reader);
