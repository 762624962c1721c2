#include "tokenizers/text.h"

#include "core/base/span.h"

#include <utf8proc.h>

enum { CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };

/* The size of the character at `at`, or a negative number where the bytes spell none. */
static ptrdiff_t decode(Span text, size_t at, int32_t *character)
{
    return utf8proc_iterate((const uint8_t *)text.data + at, (ptrdiff_t)(text.size - at), character);
}

size_t text_valid_prefix(Span bytes)
{
    size_t at = 0;
    while (at < bytes.size) {
        uint64_t eight;
        if (at + sizeof eight <= bytes.size) {
            memcpy(&eight, bytes.data + at, sizeof eight);
            uint64_t high_bits = eight & 0x8080808080808080;
            if (!high_bits) {
                at += sizeof eight;
                continue;
            }
            at += __builtin_ctzll(high_bits) / 8;
        }
        int32_t character;
        ptrdiff_t size = (uint8_t)bytes.data[at] < 0x80 ? 1 : decode(bytes, at, &character);
        if (size < 0)
            break;
        at += size;
    }
    return at;
}

void text_append_valid(Buffer *text, Span bytes)
{
    while (bytes.size) {
        const size_t valid = text_valid_prefix(bytes);
        buffer_append(text, valid ? (Span){bytes.data, valid} : span_of("\ufffd"));
        bytes = span_after(bytes, valid ? valid : 1);
    }
}

int32_t text_next_character(Span *rest)
{
    int32_t character = (uint8_t)rest->data[0];
    const ptrdiff_t size = character < 0x80 ? 1 : decode(*rest, 0, &character);
    REQUIRE(size > 0);
    *rest = (Span){rest->data + size, rest->size - size};
    return character;
}

Span text_next_character_bytes(Span *rest)
{
    const Span before = *rest;
    text_next_character(rest);
    return (Span){before.data, before.size - rest->size};
}

static size_t wide_space_size(Span text, size_t at)
{
    int32_t c;
    ptrdiff_t size = decode(text, at, &c);
    bool is_space = c == 0x85 || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 ||
                    c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x3000;
    return is_space ? size : 0;
}

/* The size of the white space character at `at`, or 0. */
static inline size_t space_size(Span text, size_t at)
{
    uint8_t byte = text.data[at];
    if (byte > ' ' && byte < 0xc2)
        return 0;
    if (byte <= ' ')
        return byte >= 0x1c || (byte >= '\t' && byte <= '\r') || byte == '\0';
    return byte == 0xc2 || (byte >= 0xe1 && byte <= 0xe3) ? wide_space_size(text, at) : 0;
}

bool text_next_word(Span *rest, Span *word)
{
    Span text = *rest;
    size_t start = 0, space = 0;
    while (start < text.size && (space = space_size(text, start)) > 0)
        start += space;
    if (start == text.size)
        return false;
    size_t end = start + 1;
    while (end < text.size && (space = space_size(text, end)) == 0)
        end++;
    *word = (Span){text.data + start, end - start};
    *rest = (Span){text.data + end + space, text.size - end - space};
    return true;
}

int text_count_words(Span text)
{
    int count = 0;
    for (Span word; text_next_word(&text, &word);)
        count++;
    return count;
}

Span text_strip(Span text)
{
    for (size_t space; text.size && (space = space_size(text, 0)) > 0;)
        text = (Span){text.data + space, text.size - space};
    while (text.size) {
        size_t last = text.size - 1;
        while (last > 0 && text_is_continuation(text.data[last]))
            last--;
        if (!space_size(text, last))
            break;
        text.size = last;
    }
    return text;
}

Span text_shorten(Span text, size_t bytes)
{
    if (text.size > bytes)
        for (text.size = bytes; text.size && text_is_continuation(text.data[text.size]);)
            text.size--;
    return text;
}

static bool has_case(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LT;
}

static bool ends_word(Span text, size_t after, int32_t previous)
{
    int32_t next = ' ';
    if (after < text.size)
        decode(text, after, &next);
    return has_case(previous) && !has_case(next);
}

void text_append_lower(Buffer *lower, Span text)
{
    size_t start = lower->size;
    /* No character grows by more than half. */
    uint8_t *first = (uint8_t *)buffer_extend(lower, 2 * text.size), *out = first;
    int32_t previous = ' ';
    for (size_t at = 0; at < text.size;) {
        int32_t c = (uint8_t)text.data[at];
        if (c < 0x80) {
            *out++ = c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
            at++;
        } else {
            ptrdiff_t size = decode(text, at, &c);
            REQUIRE(size > 0);
            at += size;
            bool final_sigma = c == CAPITAL_SIGMA && ends_word(text, at, previous);
            out += utf8proc_encode_char(final_sigma ? FINAL_SIGMA : utf8proc_tolower(c), out);
        }
        previous = c;
    }
    buffer_truncate(lower, start + (out - first));
}

bool text_starts_with_mark(Span text)
{
    const utf8proc_category_t category = utf8proc_category(text.size ? text_next_character(&text) : 0);
    return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

void text_append_character(Buffer *text, int32_t character)
{
    uint8_t bytes[4];
    buffer_append(text, (Span){(const char *)bytes, utf8proc_encode_char(character, bytes)});
}
