#include "models/translate/protection/tags.h"

#include "core/base/words.h"
#include "models/translate/protection/byte_sets.h"
#include "models/translate/protection/patterns.h"
#include "tokenizers/split/characters.h"

/* How far an end tag is looked for. */
enum { LONGEST_ELEMENT = 2000 };

#define TAG_NAME NAME "-:"
#define VOID_ELEMENTS "br BR hr img wbr"
/* Elements that often begin in a line without ending there. */
#define UNCLOSED_ELEMENTS VOID_ELEMENTS " b div em i li ol p span strong td th tr u ul"

bool is_end_tag(Span tag)
{
    return is_one_of(tag, 1, "/");
}

Span tag_name(Span tag)
{
    const size_t start = 1 + is_end_tag(tag);
    return text_between(tag, start, skip(tag, start, TAG_NAME));
}

bool is_empty_tag(Span tag)
{
    return span_ends_with(tag, "/>") || words_contain(VOID_ELEMENTS, tag_name(tag));
}

static bool has_end_tag(Span text, Span name)
{
    text.size = MIN(text.size, LONGEST_ELEMENT);
    for (const char *end; (end = memmem(text.data, text.size, "</", 2));) {
        const size_t at = end - text.data;
        if (span_equal(name, tag_name(span_after(text, at))))
            return true;
        text = span_after(text, at + 2);
    }
    return false;
}

/* The size of the tag that `text` begins with, or 0. Its first attribute needs a value: "a <b or c> d" is prose. */
static size_t tag_size(Span text)
{
    const Span name = tag_name(text);
    size_t at = skip(text, range_in(text, name).end, " ");
    if (!is_one_of(name, 0, LETTERS DIGITS))
        return 0;
    if (is_one_of(text, at, ">"))
        return is_end_tag(text) || words_contain(UNCLOSED_ELEMENTS, name) || has_end_tag(text, name) ? at + 1 : 0;
    if (is_one_of(text, at, "/"))
        return is_one_of(text, at + 1, ">") ? at + 2 : 0;
    if (!is_one_of(text, at, LETTERS) || !is_one_of(text, skip(text, at, TAG_NAME), "="))
        return 0;
    for (char quote = 0; at < text.size && !is_one_of(text, at, "<\n"); at++) {
        if (!quote && text.data[at] == '>')
            return at + 1;
        if (quote ? text.data[at] == quote : text.data[at - 1] == '=' && is_one_of(text, at, "\"'"))
            quote ^= text.data[at];
    }
    return 0;
}

/* As <a href="%s"> has. */
static bool has_positional_placeholder(Span text, ByteRange range)
{
    Requirements inside = {0};
    find_placeholders(text, range, &inside);
    bool has_one = false;
    for (int i = 0; i < inside.count; i++)
        has_one |= inside.items[i].is_positional;
    free(inside.items);
    return has_one;
}

void find_tags(Span text, ByteRange gap, Requirements *found)
{
    for (size_t at = gap.start; at < gap.end; at++) {
        const ByteRange tag = {at, at + (text.data[at] == '<' ? tag_size(span_after(text, at)) : 0)};
        if (!range_is_empty(tag) && tag.end <= gap.end)
            requirements_add(found, REQUIRED_TAG, text, tag)->is_positional = has_positional_placeholder(text, tag);
    }
}
