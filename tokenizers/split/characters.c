#include "tokenizers/split/characters.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

#include <uchar.h>
#include <utf8proc.h>

enum { MAX_LETTERS_BYTES = 40, WORD_START = 0x2581, EMOJI_SELECTOR = 0xfe0f };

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

/* The size of the invisible character at `start`, or 0. */
static size_t invisible_size(Span text, size_t start)
{
    if (start == text.size || (uint8_t)text.data[start] < 0x80)
        return 0;
    int32_t code;
    const ptrdiff_t size = utf8proc_iterate((const uint8_t *)text.data + start, (ptrdiff_t)(text.size - start), &code);
    return size > 0 && (utf8proc_category(code) == UTF8PROC_CATEGORY_CF || code == EMOJI_SELECTOR) ? size : 0;
}

static size_t skip_invisible(Span text, size_t start)
{
    for (size_t size; (size = invisible_size(text, start)) > 0;)
        start += size;
    return start;
}

Character character_at(Span text, size_t start)
{
    Character found = decode(text, skip_invisible(text, start));
    for (size_t i = 0; i < COUNT_OF(escapes) && found.code < 'a'; i++) {
        if (found.code == escapes[i].text[0] && text.size - found.start >= escapes[i].size &&
            memcmp(text.data + found.start, escapes[i].text, escapes[i].size) == 0) {
            found = (Character){escapes[i].code, found.start, found.start + escapes[i].size};
            break;
        }
    }
    return (Character){found.code, start, skip_invisible(text, found.end)};
}

Character character_before(Span text, size_t end)
{
    for (size_t at = end, start; at > 0; at = start) {
        for (size_t i = 0; i < COUNT_OF(escapes); i++)
            if (at >= escapes[i].size && text.data[at - 1] == escapes[i].text[escapes[i].size - 1] &&
                memcmp(text.data + at - escapes[i].size, escapes[i].text, escapes[i].size) == 0)
                return (Character){escapes[i].code, at - escapes[i].size, end};
        for (start = at - 1; text_is_continuation(text.data[start]);)
            start--;
        if (!invisible_size(text, start))
            return (Character){decode(text, start).code, start, end};
    }
    return (Character){' ', 0, end};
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

bool is_lowercase(int32_t code)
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

bool is_clause_mark(int32_t code)
{
    return is_among(code, U",;:，、；：،؛");
}

/* Unicode 14's Sentence_Terminal above ASCII, without the Burmese comma U+104A. Added are the ellipsis, the Greek
 * question mark, the Thai, Tibetan and Khmer stops, and the vertical forms. */
static const struct {
    int32_t first, last;
} stops[] = {{0x37e, 0x37e},     {0x589, 0x589},     {0x61d, 0x61f},     {0x6d4, 0x6d4},     {0x700, 0x702},
             {0x7f9, 0x7f9},     {0x837, 0x837},     {0x839, 0x839},     {0x83d, 0x83e},     {0x964, 0x965},
             {0xe5a, 0xe5b},     {0xf0d, 0xf0e},     {0x104b, 0x104b},   {0x1362, 0x1362},   {0x1367, 0x1368},
             {0x166e, 0x166e},   {0x1735, 0x1736},   {0x17d4, 0x17d5},   {0x1803, 0x1803},   {0x1809, 0x1809},
             {0x1944, 0x1945},   {0x1aa8, 0x1aab},   {0x1b5a, 0x1b5b},   {0x1b5e, 0x1b5f},   {0x1b7d, 0x1b7e},
             {0x1c3b, 0x1c3c},   {0x1c7e, 0x1c7f},   {0x2026, 0x2026},   {0x203c, 0x203d},   {0x2047, 0x2049},
             {0x2e2e, 0x2e2e},   {0x2e3c, 0x2e3c},   {0x2e53, 0x2e54},   {0x3002, 0x3002},   {0xa4ff, 0xa4ff},
             {0xa60e, 0xa60f},   {0xa6f3, 0xa6f3},   {0xa6f7, 0xa6f7},   {0xa876, 0xa877},   {0xa8ce, 0xa8cf},
             {0xa92f, 0xa92f},   {0xa9c8, 0xa9c9},   {0xaa5d, 0xaa5f},   {0xaaf0, 0xaaf1},   {0xabeb, 0xabeb},
             {0xfe12, 0xfe12},   {0xfe15, 0xfe16},   {0xfe52, 0xfe52},   {0xfe56, 0xfe57},   {0xff01, 0xff01},
             {0xff0e, 0xff0e},   {0xff1f, 0xff1f},   {0xff61, 0xff61},   {0x10a56, 0x10a57}, {0x10f55, 0x10f59},
             {0x10f86, 0x10f89}, {0x11047, 0x11048}, {0x110be, 0x110c1}, {0x11141, 0x11143}, {0x111c5, 0x111c6},
             {0x111cd, 0x111cd}, {0x111de, 0x111df}, {0x11238, 0x11239}, {0x1123b, 0x1123c}, {0x112a9, 0x112a9},
             {0x1144b, 0x1144c}, {0x115c2, 0x115c3}, {0x115c9, 0x115d7}, {0x11641, 0x11642}, {0x1173c, 0x1173e},
             {0x11944, 0x11944}, {0x11946, 0x11946}, {0x11a42, 0x11a43}, {0x11a9b, 0x11a9c}, {0x11c41, 0x11c42},
             {0x11ef7, 0x11ef8}, {0x16a6e, 0x16a6f}, {0x16af5, 0x16af5}, {0x16b37, 0x16b38}, {0x16b44, 0x16b44},
             {0x16e98, 0x16e98}, {0x1bc9f, 0x1bc9f}, {0x1da88, 0x1da88}};

bool is_terminator(int32_t code)
{
    for (size_t i = 0; i < COUNT_OF(stops) && code >= stops[i].first; i++)
        if (code <= stops[i].last)
            return true;
    return code == '.' || code == '!' || code == '?';
}

bool is_note_mark(int32_t code)
{
    const utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_NO || (code > 0xff && category == UTF8PROC_CATEGORY_SK) ||
           (category == UTF8PROC_CATEGORY_SO && code != WORD_START) || is_among(code, U"*_~`†‡");
}

bool is_unspaced(int32_t code)
{
    return (code >= 0x3001 && code <= 0x30ff) || (code >= 0x3400 && code <= 0x9fff) ||
           (code >= 0xf900 && code <= 0xfaff) || (code >= 0xff01 && code <= 0xff9f) ||
           (code >= 0x20000 && code <= 0x323af);
}

bool has_letters(Span text)
{
    Character next = character_at(text, 0);
    while (next.start < text.size && !is_letter(next.code))
        next = character_at(text, next.end);
    return next.start < text.size;
}

bool has_line_break(Span space)
{
    static const char *const breaks[] = {"\n", "\v", "\f", "\r", "\xc2\x85", "\u2028", "\u2029"};
    if (span_equal(space, span_of(" ")))
        return false;
    for (size_t i = 0; i < COUNT_OF(breaks); i++)
        if (memmem(space.data, space.size, breaks[i], strlen(breaks[i])))
            return true;
    return false;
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

bool cuts_inside_word(Span text, size_t left_end, size_t right_start)
{
    if (character_at(text, 0).code == WORD_START)
        return character_at(text, right_start).code != WORD_START;
    return left_end >= 2 && memcmp(text.data + left_end - 2, "@@", 2) == 0;
}
