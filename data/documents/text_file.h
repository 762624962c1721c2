/* A document's bytes as UTF-8, and the way back to its encoding. */
#pragma once

#include "core/base/bytes.h"

typedef struct TextFile {
    Span text;           /* valid UTF-8, without a byte order mark. Line ends are as they were. */
    const char *newline; /* the first line's: "\n", "\r\n" or "\r" */
    char *encoding;      /* NULL for UTF-8 */
    bool has_bom;
    Buffer decoded;
} TextFile;

/* `encoding` may be NULL. A byte order mark overrides it, and so does text that is clearly UTF-8 or UTF-16. Fails, with
 * the line, at a byte that is invalid or NUL. Free the file either way. */
bool text_file_decode(TextFile *file, Span bytes, const char *encoding, Error *err);
/* Appends `text` in the file's encoding, with its byte order mark. If that encoding lacks a character: with
 * `references` it is written as &#228;, and without, the whole file becomes UTF-8 with a byte order mark. */
void text_file_encode(const TextFile *file, Span text, bool references, Buffer *bytes);
void text_file_free(TextFile *file);

/* The number of line breaks in `text`. */
int64_t text_count_lines(Span text);
