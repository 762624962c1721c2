/* Reading valid UTF-8 a character at a time. */
#pragma once

#include "core/base/bytes.h"

#include <utf8proc.h>

typedef struct Character {
    int32_t code;
    Span bytes;
} Character;

typedef struct CharacterRange {
    int32_t first, last;
} CharacterRange;

/* `rest` is not empty. */
static inline Character character_take(Span *rest)
{
    Character c = {(uint8_t)rest->data[0], {rest->data, 1}};
    if (c.code >= 0x80) {
        const ptrdiff_t size = utf8proc_iterate((const uint8_t *)rest->data, (ptrdiff_t)rest->size, &c.code);
        c.bytes.size = size > 0 ? size : 1;
    }
    *rest = (Span){rest->data + c.bytes.size, rest->size - c.bytes.size};
    return c;
}

/* The ranges are in rising order. */
static inline bool character_is_in(int32_t c, const CharacterRange *ranges, size_t count)
{
    for (size_t i = 0; i < count && c >= ranges[i].first; i++)
        if (c <= ranges[i].last)
            return true;
    return false;
}
