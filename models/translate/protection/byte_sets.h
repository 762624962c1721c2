/* For scanning ASCII syntax. A set of bytes is a string of them, and a place may lie past the end of the text. */
#pragma once

#include "core/base/span.h"

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define LETTERS CAPITALS SMALL_LETTERS
#define NAME LETTERS DIGITS "_"

static inline bool is_one_of(Span text, size_t at, const char *bytes)
{
    return at < text.size && text.data[at] && strchr(bytes, text.data[at]);
}

static inline size_t skip(Span text, size_t at, const char *bytes)
{
    while (is_one_of(text, at, bytes))
        at++;
    return at;
}
