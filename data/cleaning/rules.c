#include "data/cleaning/rules.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "tokenizers/text.h"

#include <ctype.h>

enum { REPLACEMENT_CHARACTER = 0xfffd, LONGEST_TAG = 300, LONGEST_NAME = 10, MIN_CYRILLIC_LEADS = 3 };

#define HTML_NAMES                                                                                                     \
    "a b blockquote body br center div em font h1 h2 h3 h4 hr html i img li ol p ref span strong sub sup td th tr u "  \
    "ul "
#define MOSES_ESCAPES "amp apos quot lt gt #91 #93 #124 "

/* Whether Windows-1252 or Latin-1 gives this character for one of UTF-8's continuation bytes. */
static bool is_misread_continuation(Span character)
{
    static const char windows[] = "€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ";
    return character.data[0] == '\xc2' ||
           (character.size > 1 && memmem(windows, sizeof windows - 1, character.data, character.size));
}

/* Whether everything but the ASCII would be valid UTF-8 as bytes of Windows-1252. A correct line can be so by chance
 * only if a letter comes before a closing quotation mark, as in "Spaß«" or "CAFÉ’", so those two letters never count.
 */
static bool is_mojibake(Span text)
{
    int sequences = 0, missing = 0;
    while (text.size) {
        Span character = text_next_character_bytes(&text);
        if (missing) {
            if (!is_misread_continuation(character) && character.data[0] != ' ') /* perhaps once a no-break space */
                return false;
            missing--;
            sequences += !missing && character.data[0] != ' ';
            continue;
        }
        const int32_t c = text_next_character(&character);
        if (c >= 0x80 && (c < 0xc2 || c > 0xf4 || c == 0xdf || c == 0xc9))
            return false;
        missing = c >= 0xf0 ? 3 : c >= 0xe0 ? 2 : c >= 0xc2;
    }
    return sequences > 0;
}

/* The same in Windows-1251, where an accented Latin letter becomes Г or Д and one more Cyrillic character, within a
 * Latin word, and each Cyrillic letter begins with Р or С. */
static bool is_cyrillic_mojibake(Span text)
{
    int high = 0, leads = 0, in_words = 0;
    for (int32_t previous = 0, c; text.size; previous = c) {
        c = text_next_character(&text);
        high += c >= 0x80;
        const bool is_lead = (c == 0x412 || c == 0x413 || c == 0x414 || c == 0x420 || c == 0x421) && high % 2;
        leads += is_lead;
        in_words += is_lead && previous < 0x80 && isalpha(previous);
    }
    return 2 * leads == high && (in_words || leads > MIN_CYRILLIC_LEADS);
}

static bool has_bad_character(Span text)
{
    while (text.size) {
        const int32_t c = text_next_character(&text);
        if (c == REPLACEMENT_CHARACTER || (c < ' ' && !isspace(c)) || (c >= 0x7f && c <= 0x9f))
            return true;
    }
    return false;
}

/* As in "Gr??e". */
static bool has_question_mark_in_word(Span text)
{
    for (size_t i = 0; i + 1 < text.size; i++)
        if (text.data[i] == '?' && text.data[i + 1] >= 'a' && text.data[i + 1] <= 'z')
            return true;
    return false;
}

static bool is_printable_ascii(Span text)
{
    bool printable = true;
    for (size_t i = 0; i < text.size; i++)
        printable &= text.data[i] >= ' ' && text.data[i] <= '~';
    return printable;
}

bool rules_broken_encoding(TextPair pair)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Span text = pair.side[side];
        /* The address of a page may have such a question mark too, but then on both sides. */
        if (is_printable_ascii(text) ? has_question_mark_in_word(text) && !has_question_mark_in_word(pair.side[!side])
                                     : has_bad_character(text) || is_mojibake(text) || is_cyrillic_mojibake(text))
            return true;
    }
    return false;
}

static Span take_name(Span *rest)
{
    size_t size = span_starts_with(*rest, "#");
    while (size < MIN(rest->size, LONGEST_NAME) && isalnum((uint8_t)rest->data[size]))
        size++;
    const Span name = {rest->data, size};
    *rest = span_after(*rest, size);
    return name;
}

/* `rest` follows the opening bracket. A word in brackets, as in "<file>" or "[sic]", is text unless HTML has it. */
static bool is_tag(Span rest, char closing)
{
    const char *end = memchr(rest.data, closing, MIN(rest.size, LONGEST_TAG));
    Span inside = {rest.data, end ? (size_t)(end - rest.data) : 0};
    const bool closes = span_drop_prefix(&inside, "/") || span_drop_suffix(&inside, "/");
    const Span name = take_name(&inside);
    char lower[LONGEST_NAME];
    for (size_t i = 0; i < name.size; i++)
        lower[i] = (char)tolower((uint8_t)name.data[i]);
    if (closing == ']')
        return closes && words_contain("b i u url img quote color size", (Span){lower, name.size});
    return name.size && (closes || (span_starts_with(inside, " ") && memchr(inside.data, '=', inside.size)) ||
                         (!inside.size && words_contain(HTML_NAMES, (Span){lower, name.size})));
}

static bool is_reference(Span rest, bool tokenised)
{
    const Span name = take_name(&rest);
    return name.size > 1 && span_starts_with(rest, ";") && !(tokenised && words_contain(MOSES_ESCAPES, name));
}

static bool starts_markup(Span text, bool ends_doubled, bool tokenised)
{
    const Span rest = span_after(text, 1);
    switch (text.data[0]) {
    case '<':
        return span_starts_with(rest, "!--") || span_starts_with(rest, "![CDATA[") || is_tag(rest, '>');
    case '[':
        return span_starts_with(rest, "[") || is_tag(rest, ']');
    case '{': /* a wiki's template, or a subtitle's style */
        return span_starts_with(rest, "{") || span_starts_with(rest, "\\");
    case '\'':
        return span_starts_with(rest, "''");
    case '*': /* a wiki's or Markdown's emphasis, or a heading */
    case '=':
        return rest.size && rest.data[0] == text.data[0] && ends_doubled;
    default:
        return text.data[0] == '&' && is_reference(rest, tokenised);
    }
}

Markup rules_markup(TextPair pair, bool tokenised)
{
    int counts[SIDE_COUNT] = {0};
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const bool ends_doubled = span_ends_with(pair.side[side], "**") || span_ends_with(pair.side[side], "==");
        for (Span rest = pair.side[side]; rest.size; rest = span_after(rest, 1))
            counts[side] += starts_markup(rest, ends_doubled, tokenised);
    }
    return counts[SOURCE] != counts[TARGET] ? MARKUP_UNMATCHED : counts[SOURCE] ? MARKUP_MATCHING : MARKUP_NONE;
}
