/* Prefixes, suffixes, trimming and splitting of a Span, byte by byte. Functions that need Unicode are in
 * tokenizers/text.h. */
#pragma once

#include "core/base/bytes.h"

static inline Span span_after(Span text, size_t skipped)
{
    return (Span){text.data + skipped, text.size - skipped};
}

static inline bool span_starts_with(Span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static inline bool span_ends_with(Span text, const char *suffix)
{
    return text.size >= strlen(suffix) && memcmp(text.data + text.size - strlen(suffix), suffix, strlen(suffix)) == 0;
}

/* Takes `prefix` off `text`, or returns false. */
static inline bool span_drop_prefix(Span *text, const char *prefix)
{
    if (!span_starts_with(*text, prefix))
        return false;
    *text = span_after(*text, strlen(prefix));
    return true;
}

/* The same at the end. */
static inline bool span_drop_suffix(Span *text, const char *suffix)
{
    if (!span_ends_with(*text, suffix))
        return false;
    text->size -= strlen(suffix);
    return true;
}

/* The number of bytes with which both begin. */
static inline size_t span_common_prefix(Span a, Span b)
{
    size_t size = 0;
    while (size < a.size && size < b.size && a.data[size] == b.data[size])
        size++;
    return size;
}

/* Without ASCII white space at its ends. */
Span span_trimmed(Span text);
/* Returns what precedes `separator`, and advances `rest` past both. Without a separator, returns all of `rest`. */
Span span_cut(Span *rest, const char *separator);
