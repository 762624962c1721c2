#include "tokenizers/nfc.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

/* utf8proc sorts combining marks in quadratic time, so it gets a slice at a time. Sizes are in characters. */
enum { SLICE = 32, MAX_SLICE = 2 * SLICE, MAX_DECOMPOSITION = 4, BYTE_ORDER_MARK = 0xfeff };

/* Whether the byte starts a character that may change, or combine with the one before it. Nothing below U+0300 does,
 * and neither do the Cyrillic letters U+0400 to U+047F or the Chinese characters U+4000 to U+9FFF. */
static bool may_change(uint8_t byte)
{
    return byte >= 0xcc && (byte | 1) != 0xd1 && (byte < 0xe4 || byte > 0xe9);
}

/* The size of the leading text that needs no work, whatever follows it. */
static size_t unchanged_prefix(Span text)
{
    size_t at = 0;
    while (at < text.size && !may_change(text.data[at]))
        at++;
    return at == text.size || at == 0 ? at : text_shorten(text, at - 1).size;
}

/* Normalises the first character of `rest` and the following ones that may change, and takes them off. A long run is
 * cut between grapheme clusters, which does not affect the result. */
static void append_slice(Buffer *out, Span *rest, utf8proc_option_t form)
{
    uint8_t slice[4 * MAX_SLICE];
    ptrdiff_t size = 0;
    for (int32_t count = 0, previous = 0; rest->size && count < MAX_SLICE && (!count || may_change(rest->data[0]));) {
        Span after = *rest;
        const int32_t character = text_next_character(&after);
        if (character != BYTE_ORDER_MARK) {
            if (count++ >= SLICE && utf8proc_grapheme_break(previous, character))
                break;
            size += utf8proc_encode_char(previous = character, slice + size);
        }
        *rest = after;
    }
    int32_t points[MAX_SLICE * MAX_DECOMPOSITION + 1];
    const ptrdiff_t count = utf8proc_decompose(slice, size, points, COUNT_OF(points) - 1, form | UTF8PROC_STABLE);
    REQUIRE(count >= 0 && count < (ptrdiff_t)COUNT_OF(points));
    buffer_append(out, (Span){(const char *)points, utf8proc_reencode(points, count, form | UTF8PROC_STABLE)});
}

void nfc_append(Buffer *normal, Span text)
{
    while (text.size) {
        const size_t unchanged = unchanged_prefix(text);
        buffer_append(normal, (Span){text.data, unchanged});
        text = span_after(text, unchanged);
        if (text.size)
            append_slice(normal, &text, UTF8PROC_COMPOSE);
    }
}

Span nfc_view(Span text, Buffer *scratch)
{
    if (unchanged_prefix(text) == text.size)
        return text;
    buffer_truncate(scratch, 0);
    nfc_append(scratch, text);
    return span_equal(buffer_span(scratch), text) ? text : buffer_span(scratch);
}

void nfc_append_decomposed(Buffer *decomposed, Span word)
{
    while (word.size)
        append_slice(decomposed, &word, UTF8PROC_DECOMPOSE);
}
