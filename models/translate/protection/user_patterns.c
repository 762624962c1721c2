#include "models/translate/protection/user_patterns.h"

#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

#include <locale.h>
#include <regex.h>

enum { MAX_PATTERN_SIZE = 5000, MAX_PATTERN_DEPTH = 50 };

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
