/* The one reader of users' text. docs/text.md gives its rules. */
#pragma once

#include "core/base/bytes.h"

enum { MAX_LINE_BYTES = 1 << 20, MAX_WORD_BYTES = 1 << 16, MAX_SKIPPED_LINE_BYTES = 1 << 26 };

/* Zero is UTF-8 in, NFC out, and a stop at the first bad line. A message offers -encoding or -on_error as a cure only
 * where that field is set, as the option's default sets it. */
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

/* "-" is stdin. The text may be packed with gzip or zstd, and be UTF-16 with a byte order mark. LF ends a line, and so
 * does CR in a file with no LF. */
LineReader *lines_open_as(const char *path, const ReadOptions *options, Error *err);
/* With options of zero. */
LineReader *lines_open(const char *path, Error *err);
void lines_close(LineReader *reader);
/* Whether the path names a file, which gives the same lines again, and not a pipe. */
bool lines_can_reopen(const char *path);
/* A second reader of the same file, from its start, without NFC and skipping bad lines. NULL for a pipe. */
LineReader *lines_reopen(const LineReader *reader);

/* The line is valid UTF-8, has no line ending, leading byte order mark or NUL, and lasts until the next call. Tabs and
 * other spaces are left for text_next_word to pass over. */
LineStatus lines_next(LineReader *reader, Span *line, Error *err);
/* The text that has been read ahead: at least the next line, and often many. It has not been checked yet. */
Span lines_peek(LineReader *reader);
/* With "skip", a bad line is read like any other, but may hold any bytes except LF and NUL. This then gives the
 * message for it, with the file and the line, until the next call. It is NULL for a good line. */
const char *lines_fault(const LineReader *reader);
/* Makes the last line a bad one, for the cause in `err`. Without "skip" this fails, with the place added. */
bool lines_reject(LineReader *reader, Error *err);
/* Whether lines_next would have to wait for a pipe or a terminal, after giving it `milliseconds` to deliver.
 * It ends the life of the last line. */
bool lines_idle(LineReader *reader, int milliseconds);

/* Appends all the lines, each with an LF, for a parser that wants them at once. */
bool lines_read_whole(const char *path, const ReadOptions *options, size_t limit, Buffer *text, Error *err);

/* For messages: the path or "standard input", and the number of the line last read, from 1. */
const char *lines_name(const LineReader *reader);
int64_t lines_number(const LineReader *reader);
/* For progress: bytes of the file consumed so far, and in all (0 where that is unknown). */
uint64_t lines_offset(const LineReader *reader);
uint64_t lines_size(const LineReader *reader);
