#include "data/score/mteval.h"

#include "tokenizers/text.h"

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

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_non_digit(char c)
{
    return !is_digit(c);
}

static bool is_stop(char c)
{
    return c == '.' || c == ',';
}

static bool is_dash(char c)
{
    return c == '-';
}

/* Writes each pair of bytes that passes the two tests by `format`. Pairs do not overlap, as in the regular expressions
 * that define the tokenizer: that decides how "1..5" is cut. */
static void space_pairs(Buffer *text, Buffer *spare, bool (*first)(char), bool (*second)(char), const char *format)
{
    for (size_t i = 0; i < text->size; i++) {
        const char *c = text->data + i;
        if (i + 1 < text->size && first(c[0]) && second(c[1])) {
            buffer_printf(spare, format, c[0], c[1]);
            i++;
        } else {
            buffer_append_byte(spare, c[0]);
        }
    }
    adopt(text, spare);
}

static void space_symbols_and_ends(Buffer *text, Buffer *spare)
{
    static const char symbols[] = "!\"#$%&()*+/:;<=>?@[\\]^_`{|}~";
    buffer_append_byte(spare, ' ');
    for (size_t i = 0; i < text->size; i++) {
        if (memchr(symbols, text->data[i], sizeof symbols - 1))
            buffer_printf(spare, " %c ", text->data[i]);
        else
            buffer_append_byte(spare, text->data[i]);
    }
    buffer_append_byte(spare, ' ');
    adopt(text, spare);
}

void mteval_tokenize(Buffer *text, Buffer *spare)
{
    replace_all(text, spare, "<skipped>", "");
    replace_all(text, spare, "&quot;", "\"");
    replace_all(text, spare, "&amp;", "&");
    replace_all(text, spare, "&lt;", "<");
    replace_all(text, spare, "&gt;", ">");
    space_symbols_and_ends(text, spare);
    space_pairs(text, spare, is_non_digit, is_stop, "%c %c ");
    space_pairs(text, spare, is_stop, is_non_digit, " %c %c");
    space_pairs(text, spare, is_digit, is_dash, "%c %c ");
}
