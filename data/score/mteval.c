#include "data/score/mteval.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

/* Makes what `spare` holds the text, and empties `spare`. */
static void adopt(Buffer *text, Buffer *spare)
{
    Buffer old = *text;
    *text = *spare;
    *spare = old;
    buffer_truncate(spare, 0);
}

static void replace_all(Buffer *text, Buffer *spare, const char *from, const char *to)
{
    Span rest = buffer_span(text);
    for (const char *found; (found = memmem(rest.data, rest.size, from, strlen(from))) != NULL;) {
        size_t before = (size_t)(found - rest.data), used = before + strlen(from);
        buffer_append(spare, (Span){rest.data, before});
        buffer_append(spare, span_of(to));
        rest = (Span){rest.data + used, rest.size - used};
    }
    buffer_append(spare, rest);
    adopt(text, spare);
}

void mteval_lower(Buffer *text, Buffer *spare)
{
    /* Turkish dotted I keeps its dot, as a combining mark. */
    replace_all(text, spare, "\u0130", "I\u0307");
    text_append_lower(spare, buffer_span(text));
    adopt(text, spare);
}

typedef bool CharacterTest(int32_t c);

static bool starts_with(Span text, CharacterTest *test)
{
    return text.size && test(text_next_character(&text));
}

static bool is_digit(int32_t c)
{
    return c >= '0' && c <= '9';
}

static bool is_non_digit(int32_t c)
{
    return !is_digit(c);
}

static bool is_stop(int32_t c)
{
    return c == '.' || c == ',';
}

static bool is_dash(int32_t c)
{
    return c == '-';
}

static bool is_ascii_symbol(int32_t c)
{
    return c > 0 && c < 0x80 && strchr("!\"#$%&()*+/:;<=>?@[\\]^_`{|}~", c);
}

static bool is_non_number(int32_t c)
{
    return utf8proc_category_string(c)[0] != 'N';
}

static bool is_punctuation(int32_t c)
{
    return utf8proc_category_string(c)[0] == 'P';
}

static bool is_symbol(int32_t c)
{
    return utf8proc_category_string(c)[0] == 'S';
}

/* What sacreBLEU's table matches in effect. It means to hold the ideographs above U+FFFF, but its escapes for those
 * select U+2001 to U+2A6D instead. */
static bool is_zh_token(int32_t c)
{
    static const CharacterRange ranges[] = {{0x2001, 0x2a6d}, {0x2e80, 0x2fdf}, {0x2ff0, 0x303f}, {0x3100, 0x312f},
                                            {0x31a0, 0x31ef}, {0x3200, 0x4db5}, {0x4e00, 0x9fbb}, {0xf900, 0xfa2d},
                                            {0xfa30, 0xfa6a}, {0xfa70, 0xfad9}, {0xfe10, 0xfe1f}, {0xfe30, 0xfe4f},
                                            {0xff00, 0xffef}};
    return character_is_in(c, ranges, COUNT_OF(ranges));
}

static void space_characters(Buffer *text, Buffer *spare, CharacterTest *test)
{
    for (Span rest = buffer_span(text); rest.size;) {
        const Span c = text_next_character_bytes(&rest);
        if (starts_with(c, test))
            buffer_printf(spare, " %.*s ", SPAN_ARGS(c));
        else
            buffer_append(spare, c);
    }
    adopt(text, spare);
}

/* Writes each pair of characters that passes the two tests by `format`. Pairs do not overlap, as in the regular
 * expressions that define the tokenizers: that decides how "1..5" is cut. */
static void space_pairs(Buffer *text, Buffer *spare, CharacterTest *first, CharacterTest *second, const char *format)
{
    for (Span rest = buffer_span(text); rest.size;) {
        const Span a = text_next_character_bytes(&rest);
        if (starts_with(a, first) && starts_with(rest, second)) {
            const Span b = text_next_character_bytes(&rest);
            buffer_printf(spare, format, SPAN_ARGS(a), SPAN_ARGS(b));
        } else {
            buffer_append(spare, a);
        }
    }
    adopt(text, spare);
}

#define SPACE_SECOND "%.*s %.*s "
#define SPACE_FIRST " %.*s %.*s"

static void space_ascii_punctuation(Buffer *text, Buffer *spare)
{
    space_characters(text, spare, is_ascii_symbol);
    space_pairs(text, spare, is_non_digit, is_stop, SPACE_SECOND);
    space_pairs(text, spare, is_stop, is_non_digit, SPACE_FIRST);
    space_pairs(text, spare, is_digit, is_dash, SPACE_SECOND);
}

void mteval_tokenize_13a(Buffer *text, Buffer *spare)
{
    replace_all(text, spare, "<skipped>", "");
    replace_all(text, spare, "&quot;", "\"");
    replace_all(text, spare, "&amp;", "&");
    replace_all(text, spare, "&lt;", "<");
    replace_all(text, spare, "&gt;", ">");
    buffer_printf(spare, " %.*s ", SPAN_ARGS(buffer_span(text)));
    adopt(text, spare);
    space_ascii_punctuation(text, spare);
}

void mteval_tokenize_zh(Buffer *text, Buffer *spare)
{
    buffer_append(spare, text_strip(buffer_span(text)));
    adopt(text, spare);
    space_characters(text, spare, is_zh_token);
    space_ascii_punctuation(text, spare);
}

void mteval_tokenize_intl(Buffer *text, Buffer *spare)
{
    /* Only the end is stripped, which keeps a last stop with its number. */
    const Span whole = buffer_span(text), words = text_strip(whole);
    buffer_truncate(text, words.data + words.size - whole.data);
    space_pairs(text, spare, is_non_number, is_punctuation, SPACE_SECOND);
    space_pairs(text, spare, is_punctuation, is_non_number, SPACE_FIRST);
    space_characters(text, spare, is_symbol);
}
