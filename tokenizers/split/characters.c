#include "tokenizers/split/characters.h"

#include "core/memory.h"
#include "tokenizers/text.h"

#include <uchar.h>
#include <utf8proc.h>

enum { MAX_LETTERS_BYTES = 40, WORD_START = 0x2581 };

static Character decode(Span text, size_t start)
{
    if (start == text.size)
        return (Character){' ', start, start};
    int32_t code = (uint8_t)text.data[start];
    if (code > ' ' && code < 0x80)
        return (Character){code, start, start + 1};
    ptrdiff_t size = utf8proc_iterate((const uint8_t *)text.data + start, (ptrdiff_t)(text.size - start), &code);
    REQUIRE(size > 0);
    Span bytes = {text.data + start, size}, word;
    return (Character){text_next_word(&bytes, &word) ? code : ' ', start, start + size};
}

static const struct {
    char text[7];
    uint8_t size;
    int32_t code;
} escapes[] = {{"&quot;", 6, '"'}, {"&apos;", 6, '\''}, {"&amp;", 5, '&'}, {"&lt;", 4, '<'},
               {"&gt;", 4, '>'},   {"``", 2, U'“'},     {"''", 2, U'”'}};

Character character_at(Span text, size_t start)
{
    const Character plain = decode(text, start);
    for (size_t i = 0; i < COUNT_OF(escapes) && plain.code < 'a'; i++)
        if (plain.code == escapes[i].text[0] && text.size - start >= escapes[i].size &&
            memcmp(text.data + start, escapes[i].text, escapes[i].size) == 0)
            return (Character){escapes[i].code, start, start + escapes[i].size};
    return plain;
}

Character character_before(Span text, size_t end)
{
    if (end == 0)
        return (Character){' '};
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if (end >= escapes[i].size && text.data[end - 1] == escapes[i].text[escapes[i].size - 1] &&
            memcmp(text.data + end - escapes[i].size, escapes[i].text, escapes[i].size) == 0)
            return (Character){escapes[i].code, end - escapes[i].size, end};
    size_t start = end - 1;
    while (text_is_continuation(text.data[start]))
        start--;
    return decode(text, start);
}

Character visible_at(Span text, size_t start)
{
    Character found = character_at(text, start);
    while (found.code == ' ' && found.start < text.size)
        found = character_at(text, found.end);
    return found;
}

Character visible_before(Span text, size_t end)
{
    Character found = character_before(text, end);
    while (found.code == ' ' && found.end > 0)
        found = character_before(text, found.start);
    return found;
}

Span letters_at(Span text, size_t start)
{
    Character next = character_at(text, start);
    while (next.start - start < MAX_LETTERS_BYTES && (is_alphanumeric(next.code) || is_accent(next.code)))
        next = character_at(text, next.end);
    return text_between(text, start, next.start);
}

Span letters_before(Span text, size_t end)
{
    Character next = character_before(text, end);
    while (end - next.end < MAX_LETTERS_BYTES && (is_alphanumeric(next.code) || is_accent(next.code)))
        next = character_before(text, next.start);
    return text_between(text, next.end, end);
}

static bool is_among(int32_t code, const char32_t *codes)
{
    while (*codes && *codes != (char32_t)code)
        codes++;
    return *codes != 0;
}

static bool has_category(int32_t code, utf8proc_category_t first, utf8proc_category_t last)
{
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= first && category <= last;
}

bool is_letter(int32_t code)
{
    return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool is_digit(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_ND;
}

bool is_capital(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_LU;
}

bool is_small(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_LL;
}

bool is_accent(int32_t code)
{
    return has_category(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

bool is_dash(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_PD;
}

bool is_quote(int32_t code)
{
    return is_among(code, U"\"'«»‹›“”„‘’‚");
}

bool is_closing_bracket(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_PE;
}

bool is_pause(int32_t code)
{
    return is_among(code, U",;:，、；：،؛");
}

bool is_stop(int32_t code)
{
    return is_among(code, U".!?…‼⁇⁈⁉。．｡！？؟۔।։።");
}

bool is_unspaced(int32_t code)
{
    return (code >= 0x3001 && code <= 0x30ff) || (code >= 0x3400 && code <= 0x9fff) ||
           (code >= 0xf900 && code <= 0xfaff) || (code >= 0xff01 && code <= 0xff9f) ||
           (code >= 0x20000 && code <= 0x323af);
}

bool texts_abut(Span left, Span right)
{
    Character last = character_before(left, left.size), first = character_at(right, 0);
    if (is_quote(last.code))
        last = character_before(left, last.start);
    if (is_quote(first.code))
        first = character_at(right, first.end);
    return is_unspaced(last.code) && is_unspaced(first.code) && character_before(left, last.start).code != ' ';
}

bool pieces_cling(Span text, size_t left_end, size_t right_start)
{
    if (character_at(text, 0).code == WORD_START)
        return character_at(text, right_start).code != WORD_START;
    return left_end >= 2 && memcmp(text.data + left_end - 2, "@@", 2) == 0;
}
