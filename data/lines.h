/* The one reader of users' text. */
#pragma once

#include "core/bytes.h"

enum { MAX_LINE_BYTES = 1 << 20 };

typedef struct LineReader LineReader;

typedef enum LineStatus { LINE_FAILED, LINE_END, LINE_READ } LineStatus;

/* "-" is stdin. The text may be packed with gzip or zstd. LF ends a line, and so does CR in a file with no LF. */
LineReader *lines_open(const char *path, Error *err);
void lines_close(LineReader *reader);

/* The line is valid UTF-8, has no line ending, byte order mark or NUL, and lasts until the next call. */
LineStatus lines_next(LineReader *reader, Span *line, Error *err);
/* The next line of each of several files that belong together. It is an error for only some of them to end. */
LineStatus lines_next_together(LineReader *const *readers, int count, Span *lines, Error *err);
/* Whether lines_next would have to wait for a pipe or a terminal, after giving it `milliseconds` to deliver.
 * It ends the life of the last line. */
bool lines_idle(LineReader *reader, int milliseconds);

/* For messages: the path or "standard input", and the number of the line last read, from 1. */
const char *lines_name(const LineReader *reader);
int64_t lines_number(const LineReader *reader);
/* For progress: bytes of the file consumed so far, and in all (0 where that is unknown). */
uint64_t lines_offset(const LineReader *reader);
uint64_t lines_size(const LineReader *reader);
