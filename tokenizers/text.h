/* The Unicode rules that every command shares. All but the first two take valid UTF-8. */
#pragma once

#include "core/base/bytes.h"

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The number of leading bytes that are valid UTF-8. */
size_t text_valid_prefix(Span bytes);
/* Appends the bytes, with U+FFFD in place of each that is not part of a character. */
void text_append_valid(Buffer *text, Span bytes);

static inline bool text_is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Takes the first character off `rest`, which is not empty. */
int32_t text_next_character(Span *rest);
/* The same, returning its bytes. */
Span text_next_character_bytes(Span *rest);
/* Whether the first character is a combining mark. The text may be empty. */
bool text_starts_with_mark(Span text);
void text_append_character(Buffer *text, int32_t character);
/* Takes the next word off `rest`, or returns false. White space is what Python's split() takes for it, and NUL. */
bool text_next_word(Span *rest, Span *word);
int text_count_words(Span text);
/* From the first word to the end of the last. */
Span text_strip(Span text);
/* As many whole characters as fit in `bytes`. */
Span text_shorten(Span text, size_t bytes);

/* Appends `text` in lower case. */
void text_append_lower(Buffer *lower, Span text);
