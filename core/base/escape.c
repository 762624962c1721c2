#include "core/base/escape.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

/* The marks U+200E and U+200F are ordinary in right-to-left text, and override nothing. */
static bool is_unsafe(int32_t c)
{
    return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

size_t escape_text(char *out, size_t capacity, const char *text, size_t size, const char *kept)
{
    size_t used = 0;
    for (const char *end = text + size; text < end;) {
        int32_t c;
        const ptrdiff_t valid = utf8proc_iterate((const uint8_t *)text, end - text, &c);
        char escape[sizeof "\\u2028"];
        size_t escaped = 0;
        if (valid <= 0 || (c < 0x80 && is_unsafe(c) && !(c && strchr(kept, c))))
            escaped = snprintf(escape, sizeof escape, "\\x%02x", (uint8_t)*text);
        else if (c >= 0x80 && is_unsafe(c))
            escaped = snprintf(escape, sizeof escape, "\\u%04x", (uint16_t)c);
        const size_t taken = valid > 0 ? (size_t)valid : 1, written = escaped ? escaped : taken;
        if (used + written >= capacity)
            break;
        memcpy(out + used, escaped ? escape : text, written);
        used += written;
        text += taken;
    }
    out[used] = '\0';
    return used;
}
