/* Rejoins the hard-wrapped lines of a book, and the words that were hyphenated at their ends. */
#pragma once

#include "core/base/bytes.h"

enum { MAX_PARAGRAPH_BYTES = 1 << 20 };

/* Whether a word is in use, which decides between "wellknown" and "well-known". */
typedef bool KnownWord(void *context, Span word);

/* Set `is_known` and `context`, or leave them NULL, and zero the rest. Lines are valid UTF-8. */
typedef struct JoinedLines {
    KnownWord *is_known;
    void *context;
    Buffer text, spelling;
    int line_count;
    size_t line_bytes;
    int width, last_width, last_indent; /* in characters */
} JoinedLines;

/* Whether `line` goes on with the paragraph. An empty paragraph takes any, and a blank line is one of its own. The
 * answer depends only on the paragraph's lines, so a reader that starts between paragraphs finds the same ones. */
bool joined_lines_take(const JoinedLines *paragraph, Span line);
void joined_lines_add(JoinedLines *paragraph, Span line);
void joined_lines_clear(JoinedLines *paragraph);
void joined_lines_free(JoinedLines *paragraph);
