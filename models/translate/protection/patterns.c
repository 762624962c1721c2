#include "models/translate/protection/patterns.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <locale.h>
#include <regex.h>
#include <strings.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define LETTERS CAPITALS SMALL_LETTERS
#define NAME LETTERS DIGITS "_"

enum { LONGEST_PLACEHOLDER = 80, LONGEST_SCHEME = 16, LONGEST_MAILBOX = 64, LONGEST_DOMAIN = 253 };
enum { MAX_PATTERN_SIZE = 5000, MAX_PATTERN_DEPTH = 50 };
/* How far an end tag is looked for. */
enum { LONGEST_ELEMENT = 2000 };

#define TAG_NAME NAME "-:"
#define VOID_ELEMENTS "br BR hr img wbr"
/* Elements that often begin in a line without ending there. */
#define UNCLOSED_ELEMENTS VOID_ELEMENTS " b div em i li ol p span strong td th tr u ul"

static bool is_one_of(Span text, size_t at, const char *bytes)
{
    return at < text.size && text.data[at] && strchr(bytes, text.data[at]);
}

static size_t skip(Span text, size_t at, const char *bytes)
{
    while (is_one_of(text, at, bytes))
        at++;
    return at;
}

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

struct UserPatterns {
    locale_t locale; /* null on a system without C.UTF-8, where patterns match bytes */
    regex_t *compiled;
    int count;
};

/* From the [ of a bracket expression to its ], or to the last byte if it has none. */
static const char *bracket_end(const char *at)
{
    at += at[1] == '^';
    at += at[1] == ']';
    while (at[1] && *++at != ']') {
        const char *class_end =
            *at == '[' && at[1] && strchr(":.=", at[1]) ? strstr(at + 2, (char[]){at[1], ']', 0}) : NULL;
        at = class_end ? class_end + 1 : at;
    }
    return at;
}

/* regcomp copies an atom for each of its repetitions, and recurses over the result without a limit. So a short pattern,
 * such as (a?){30000}, can overflow the stack. */
static bool is_within_limits(const char *expression)
{
    size_t size = 0, atom_start = 0, group_starts[MAX_PATTERN_DEPTH];
    int depth = 0;
    for (const char *at = expression; *at && size <= MAX_PATTERN_SIZE; at++, size++) {
        if (*at == '(') {
            if (depth == MAX_PATTERN_DEPTH)
                return false;
            group_starts[depth++] = size;
        } else if (*at == ')' && depth > 0) {
            atom_start = group_starts[--depth];
        } else if (*at == '+') {
            size += size - atom_start;
        } else if (*at == '{') {
            char *end;
            size_t count = strtoul(at + 1, &end, 10);
            const size_t most = *end == ',' ? strtoul(end + 1, &end, 10) : 0;
            count = MIN(MAX(count, most), MAX_PATTERN_SIZE);
            size += (size - atom_start) * count;
            at = end - (*end != '}');
        } else if (*at != '*' && *at != '?') {
            atom_start = size;
            at = *at == '[' ? bracket_end(at) : at + (*at == '\\' && at[1]);
        }
    }
    return size <= MAX_PATTERN_SIZE;
}

static bool compile(regex_t *compiled, const char *expression, Error *err)
{
    if (!is_within_limits(expression))
        return fail_usage(err,
                          "a pattern has over %d parts with its repetitions written out, or is nested over %d deep; "
                          "divide it into several",
                          MAX_PATTERN_SIZE, MAX_PATTERN_DEPTH);
    for (const char *at = expression; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (at[1] >= '1' && at[1] <= '9') /* glibc accepts these, and with some of them regexec recurses forever */
            return fail_usage(err, "'%s' is no POSIX extended regular expression: it has a back-reference", expression);
        if (at[1] == 'd' || at[1] == 'D') /* which would match the letter */
            return fail_usage(err, "'%s' is no POSIX extended regular expression; write [0-9] for a digit", expression);
    }
    const int status = regcomp(compiled, expression, REG_EXTENDED | REG_NEWLINE);
    char reason[100];
    if (status != 0)
        regerror(status, compiled, reason, sizeof reason);
    return status == 0 || fail_usage(err, "'%s' is no POSIX extended regular expression: %s", expression, reason);
}

UserPatterns *user_patterns_compile(const char *const *expressions, int count, Error *err)
{
    UserPatterns *patterns = mem_alloc(1, sizeof *patterns);
    *patterns =
        (UserPatterns){count ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL, mem_alloc(count + 1, sizeof(regex_t))};
    locale_t previous = uselocale(patterns->locale);
    while (patterns->count < count && compile(&patterns->compiled[patterns->count], expressions[patterns->count], err))
        patterns->count++;
    uselocale(previous);
    if (patterns->count == count)
        return patterns;
    user_patterns_free(patterns);
    return NULL;
}

void user_patterns_free(UserPatterns *patterns)
{
    if (!patterns)
        return;
    for (int i = 0; i < patterns->count; i++)
        regfree(&patterns->compiled[i]);
    if (patterns->locale)
        freelocale(patterns->locale);
    free(patterns->compiled);
    free(patterns);
}

static size_t character_start(Span text, size_t at)
{
    return text_shorten(text, at).size;
}

/* regexec can take quadratic time, so it sees a window, with one character before it for \b. A match counts if it
 * begins in the window's first half. Returns where to go on. */
static size_t match_in_window(const regex_t *compiled, Span text, ByteRange rest, Requirements *found)
{
    const size_t first = character_start(text, rest.start - (rest.start > 0));
    const size_t end = character_start(text, MIN(rest.start + 2 * (size_t)LONGEST_USER_MATCH, rest.end));
    const size_t half = end == rest.end ? end : character_start(text, rest.start + LONGEST_USER_MATCH);
    char window[2 * LONGEST_USER_MATCH + sizeof(int32_t) + 1];
    *(char *)mempcpy(window, text.data + first, end - first) = '\0';
    regmatch_t match = {(regoff_t)(rest.start - first), (regoff_t)(end - first)};
    const int flags = REG_STARTEND | (first > 0 ? REG_NOTBOL : 0) | (end < text.size ? REG_NOTEOL : 0);
    if (regexec(compiled, window, 1, &match, flags) != 0 || first + match.rm_so >= half)
        return half;
    const ByteRange range = {character_start(text, first + match.rm_so), character_start(text, first + match.rm_eo)};
    const Span visible = text_strip(span_range(text, range));
    if (visible.size)
        requirements_add(found, REQUIRED_VERBATIM, text, range_in(text, visible));
    return range.end > range.start ? range.end : character_at(text, range.start).end;
}

void user_patterns_find(const UserPatterns *patterns, Span text, ByteRange gap, Requirements *found)
{
    locale_t previous = uselocale(patterns->locale);
    for (int i = 0; i < patterns->count; i++)
        for (ByteRange rest = gap; rest.start < rest.end;)
            rest.start = match_in_window(&patterns->compiled[i], text, rest, found);
    uselocale(previous);
}
