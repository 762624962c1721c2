#include "data/score/mteval.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

#include <utf8proc.h>

/* Moves the contents of `scratch` into `text`, and empties `scratch`. */
static void swap_buffers(Buffer *text, Buffer *scratch)
{
    Buffer old = *text;
    *text = *scratch;
    *scratch = old;
    buffer_truncate(scratch, 0);
}

static void replace_all(Buffer *text, Buffer *scratch, const char *from, const char *to)
{
    Span rest = buffer_span(text);
    for (const char *found; (found = memmem(rest.data, rest.size, from, strlen(from))) != NULL;) {
        size_t before = (size_t)(found - rest.data), used = before + strlen(from);
        buffer_append(scratch, (Span){rest.data, before});
        buffer_append(scratch, span_of(to));
        rest = (Span){rest.data + used, rest.size - used};
    }
    buffer_append(scratch, rest);
    swap_buffers(text, scratch);
}

void mteval_lower(Buffer *text, Buffer *scratch)
{
    /* Turkish dotted I keeps its dot, as a combining mark. */
    replace_all(text, scratch, "\u0130", "I\u0307");
    text_append_lower(scratch, buffer_span(text));
    swap_buffers(text, scratch);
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

static bool is_terminator(int32_t c)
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

static void space_characters(Buffer *text, Buffer *scratch, CharacterTest *test)
{
    for (Span rest = buffer_span(text); rest.size;) {
        const Span c = text_next_character_bytes(&rest);
        if (starts_with(c, test))
            buffer_printf(scratch, " %.*s ", SPAN_ARGS(c));
        else
            buffer_append(scratch, c);
    }
    swap_buffers(text, scratch);
}

/* Writes each pair of characters that passes the two tests by `format`. Pairs do not overlap, as in the regular
 * expressions that define the tokenizers. That decides how "1..5" is split. */
static void space_pairs(Buffer *text, Buffer *scratch, CharacterTest *first, CharacterTest *second, const char *format)
{
    for (Span rest = buffer_span(text); rest.size;) {
        const Span a = text_next_character_bytes(&rest);
        if (starts_with(a, first) && starts_with(rest, second)) {
            const Span b = text_next_character_bytes(&rest);
            buffer_printf(scratch, format, SPAN_ARGS(a), SPAN_ARGS(b));
        } else {
            buffer_append(scratch, a);
        }
    }
    swap_buffers(text, scratch);
}

#define SPACE_SECOND "%.*s %.*s "
#define SPACE_FIRST " %.*s %.*s"

static void space_ascii_punctuation(Buffer *text, Buffer *scratch)
{
    space_characters(text, scratch, is_ascii_symbol);
    space_pairs(text, scratch, is_non_digit, is_terminator, SPACE_SECOND);
    space_pairs(text, scratch, is_terminator, is_non_digit, SPACE_FIRST);
    space_pairs(text, scratch, is_digit, is_dash, SPACE_SECOND);
}

void mteval_tokenize_13a(Buffer *text, Buffer *scratch)
{
    replace_all(text, scratch, "<skipped>", "");
    replace_all(text, scratch, "&quot;", "\"");
    replace_all(text, scratch, "&amp;", "&");
    replace_all(text, scratch, "&lt;", "<");
    replace_all(text, scratch, "&gt;", ">");
    buffer_printf(scratch, " %.*s ", SPAN_ARGS(buffer_span(text)));
    swap_buffers(text, scratch);
    space_ascii_punctuation(text, scratch);
}

void mteval_tokenize_zh(Buffer *text, Buffer *scratch)
{
    buffer_append(scratch, text_strip(buffer_span(text)));
    swap_buffers(text, scratch);
    space_characters(text, scratch, is_zh_token);
    space_ascii_punctuation(text, scratch);
}

void mteval_tokenize_intl(Buffer *text, Buffer *scratch)
{
    /* Only the end is stripped, which keeps a last stop with its number. */
    const Span whole = buffer_span(text), words = text_strip(whole);
    buffer_truncate(text, words.data + words.size - whole.data);
    space_pairs(text, scratch, is_non_number, is_punctuation, SPACE_SECOND);
    space_pairs(text, scratch, is_punctuation, is_non_number, SPACE_FIRST);
    space_characters(text, scratch, is_symbol);
}
