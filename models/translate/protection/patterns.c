#include "models/translate/protection/patterns.h"

#include "core/base/words.h"
#include "models/translate/protection/byte_sets.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <strings.h>

enum { LONGEST_PLACEHOLDER = 80, LONGEST_SCHEME = 16, LONGEST_MAILBOX = 64, LONGEST_DOMAIN = 253 };

/* A letter, digit or accent of a script that puts spaces around an address. */
static bool is_word_character(int32_t code)
{
    return (is_alphanumeric(code) || is_accent(code)) && !is_unspaced(code);
}

/* Punctuation at the end belongs to the sentence, and so does a bracket that the URL did not open. */
static size_t url_end(Span text, size_t at)
{
    size_t end = at;
    int depth = 0;
    for (Span rest = span_after(text, at); rest.size; at = text.size - rest.size) {
        const int32_t code = text_next_character(&rest);
        depth += is_one_of(text, at, "([{") - is_one_of(text, at, ")]}");
        const bool is_path = is_letter(code) && at == end && text.data[at - 1] == '/';
        const bool goes_on = is_letter(code) && at == end && (uint8_t)text.data[at - 1] >= 0x80;
        if (depth < 0 || code <= ' ' || is_one_of(text, at, "<>\"`") ||
            (code > '~' && !is_word_character(code) && !is_path && !goes_on))
            break;
        if (!is_one_of(text, at, ".,;:!?'*([{"))
            end = text.size - rest.size;
    }
    return end;
}

/* The start of a domain name whose last dot is at `dot`, or `dot` if there is none. It needs a common top-level domain
 * or a path, since a file name and a sentence without a space after its stop look the same. */
static size_t bare_domain_start(Span text, size_t dot, size_t limit)
{
    const size_t end = skip(text, dot + 1, SMALL_LETTERS);
    const Span last = text_between(text, dot + 1, end);
    const bool has_path = last.size == 2 && is_one_of(text, end, "/");
    if (!(has_path || (last.size && words_contain("com org net edu gov info io", last))) ||
        is_word_character(character_at(text, end).code))
        return dot;
    size_t start = dot;
    for (Character previous = character_before(text, dot);
         previous.start >= limit && previous.start < previous.end && dot - previous.start <= LONGEST_DOMAIN;
         previous = character_before(text, previous.start)) {
        if (previous.code == '@')
            return dot;
        if (is_word_character(previous.code))
            start = previous.start;
        else if (previous.code != '-' && (previous.code != '.' || start != previous.end))
            break;
    }
    return start;
}

void find_urls(Span text, ByteRange gap, Requirements *found)
{
    text.size = gap.end;
    for (size_t at = gap.start, done = at; at + 3 <= text.size; at++) {
        size_t start = at;
        if (memcmp(text.data + at, "://", 3) == 0) {
            while (start > done && at - start < LONGEST_SCHEME && is_one_of(text, start - 1, LETTERS DIGITS "+"))
                start--;
            if (start == at)
                continue;
        } else if (text.data[at] == '.') {
            start = bare_domain_start(text, at, done);
            if (start == at)
                continue;
        } else if (!is_one_of(text, at + 3, ".") || strncasecmp(text.data + at, "www", 3) != 0 ||
                   is_word_character(character_before(text, at).code)) {
            continue;
        }
        const bool is_bare = text.data[at] == '.';
        const size_t rest = is_bare ? at + 1 : at + 3, label_end = skip(text, rest, SMALL_LETTERS);
        /* A bare domain is also used as a name, as in "Amazon.com's". */
        const size_t end = is_bare && !is_one_of(text, label_end, "/.:?") ? label_end : url_end(text, rest);
        if (end > rest) {
            requirements_add(found, REQUIRED_ADDRESS, text, (ByteRange){start, done = end});
            at = end - 1;
        }
    }
}

/* The end of a domain name of two labels or more, or 0. */
static size_t domain_end(Span text, size_t at)
{
    size_t end = 0;
    int dots = 0;
    for (Character next = character_at(text, at);; next = character_at(text, next.end)) {
        if (is_word_character(next.code))
            end = dots ? next.end : 0;
        else if (next.code == '.' && next.start > at && is_word_character(character_at(text, next.end).code))
            dots++;
        else if (next.code != '-')
            return end;
    }
}

void find_emails(Span text, ByteRange gap, Requirements *found)
{
    text.size = gap.end;
    for (size_t at = gap.start, done = at; at < text.size; at++) {
        if (text.data[at] != '@')
            continue;
        size_t start = at;
        for (Character last = character_before(text, at);
             last.start >= done && at - last.start <= LONGEST_MAILBOX && last.code != ' ' &&
             (is_word_character(last.code) || is_one_of(text, last.start, "._+-"));
             last = character_before(text, last.start))
            start = is_one_of(text, last.start, ".-") ? start : last.start;
        const size_t end = start < at ? domain_end(text, at + 1) : 0;
        if (end)
            requirements_add(found, REQUIRED_ADDRESS, text, (ByteRange){start, done = end});
    }
}

/* In the functions below, `text` begins with the placeholder, and the result is its size or 0. */

/* From the bracket at `at` to its partner. */
static size_t bracketed(Span text, size_t at, const char *brackets, bool allows_spaces)
{
    if (at >= text.size || text.data[at] != brackets[0])
        return 0;
    for (int depth = 0; at < text.size; at++) {
        if ((uint8_t)text.data[at] < ' ' + !allows_spaces)
            return 0;
        depth += (text.data[at] == brackets[0]) - (text.data[at] == brackets[1]);
        if (depth == 0)
            return at + 1;
    }
    return 0;
}

/* The space flag is left out, since "5% of" is prose. */
static size_t printf_size(Span text, bool *is_positional)
{
    const size_t number_end = skip(text, 1, DIGITS), name_end = bracketed(text, 1, "()", false);
    size_t at = number_end > 1 && is_one_of(text, number_end, "$") ? number_end + 1 : MAX(name_end, 1);
    *is_positional = at == 1;
    at = skip(text, skip(text, at, "-+#'"), DIGITS ".*$");
    const size_t macro_end = bracketed(text, at, "<>", false); /* gettext's %<PRIu64> */
    if (macro_end)
        return macro_end;
    const size_t length_end = skip(text, at, "hlLqjzt");
    if (is_one_of(text, length_end, "diouxXeEfFgGaAcsn"))
        return length_end + 1;
    if (is_one_of(text, at, LETTERS "@") && (at == 1 || text.data[at - 1] != '.' || at == 2))
        return at + 1;
    *is_positional = false;
    return number_end == 2 ? 2 : 0; /* Qt's %1 */
}

static size_t percent_size(Span text, bool follows_digit, bool *is_positional)
{
    const size_t name_end = skip(text, 1, CAPITALS "_");
    if (name_end > 3 && is_one_of(text, name_end, "%")) /* Windows's %PATH% */
        return name_end + 1;
    if (is_one_of(text, 1, "%{"))
        return text.data[1] == '%' ? 2 : bracketed(text, 1, "{}", false);
    const size_t size = printf_size(text, is_positional);
    *is_positional &= size > 0 && text.data[size - 1] != 'm'; /* which takes no argument */
    /* As in "a 5%-owned firm" and "10%-20%". */
    return follows_digit && size && (is_one_of(text, size, LETTERS) || is_one_of(text, size - 1, DIGITS)) ? 0 : size;
}

static size_t placeholder_size(Span text, int32_t before, bool *is_positional)
{
    switch (text.data[0]) {
    case '%':
        return percent_size(text, is_digit(before), is_positional);
    case '{':
        *is_positional = is_one_of(text, 1, "}:!");
        return bracketed(text, 0, "{}", is_one_of(text, 1, "{%"));
    case '#':
        return bracketed(text, 1, "{}", false);
    default:
        if (is_one_of(text, 1, LETTERS "_"))
            return is_word_character(before) ? 0 : skip(text, 1, NAME);
        return MAX(bracketed(text, 1, "{}", false), bracketed(text, 1, "()", true));
    }
}

void find_placeholders(Span text, ByteRange gap, Requirements *found)
{
    for (size_t at = gap.start, done = SIZE_MAX; at < gap.end; at++) {
        if (!is_one_of(text, at, "%{#$"))
            continue;
        bool is_positional = false;
        const Span ahead = {text.data + at, MIN(gap.end - at, LONGEST_PLACEHOLDER)};
        const size_t size = placeholder_size(ahead, at == done ? ' ' : character_before(text, at).code, &is_positional);
        if (!size)
            continue;
        done = at + size;
        requirements_add(found, REQUIRED_PLACEHOLDER, text, (ByteRange){at, done})->is_positional = is_positional;
        at = done - 1;
    }
}
