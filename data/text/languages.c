#include "data/text/languages.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/text/language_table.h"
#include "tokenizers/text.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum { LONGEST_NAME = 40, REGION_SIZE = 2, SCRIPT_SIZE = 4 };

/* The parts of a name, in lower case. Those that it lacks are empty. */
typedef struct LanguageName {
    char base[2 * LONGEST_NAME], script[SCRIPT_SIZE + 1], region[REGION_SIZE + 1];
    const Language *language; /* NULL if it is not known */
    bool is_common;
} LanguageName;

static const Language *find_in(const Language *table, size_t count, const char *name)
{
    for (const Language *language = table; name[0] && language < table + count; language++)
        if (strcmp(name, language->code) == 0 || strcasecmp(name, language->name) == 0 ||
            words_contain(language->aliases, span_of(name)))
            return language;
    return NULL;
}

/* Moves a last part of `size` letters from `base` to `part`. */
static void cut_part(char *base, size_t size, char *part)
{
    const size_t length = strlen(base);
    if (length <= size + 1 || !strchr("-_", base[length - size - 1]))
        return;
    memcpy(part, base + length - size, size);
    base[length - size - 1] = '\0';
}

static LanguageName parse_name(Span text)
{
    LanguageName name = {0};
    if (text.size > LONGEST_NAME || text_valid_prefix(text) < text.size)
        return name;
    AUTO(buffer_free) Buffer lower = {0};
    text_append_lower(&lower, text);
    memcpy(name.base, buffer_span(&lower).data, MIN(lower.size, sizeof name.base - 1));
    cut_part(name.base, REGION_SIZE, name.region);
    cut_part(name.base, SCRIPT_SIZE, name.script);
    if (strcmp(name.region, "xx") == 0) /* mBART's way to name no region */
        name.region[0] = '\0';
    name.language = find_in(common_languages, COUNT_OF(common_languages), name.base);
    name.is_common = name.language != NULL;
    if (!name.language)
        name.language = find_in(other_languages, COUNT_OF(other_languages), name.base);
    return name;
}

static bool is_script(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(usual_scripts); i++)
        if (strcmp(text, usual_scripts[i].script) == 0)
            return true;
    return words_contain("latn hant", span_of(text));
}

/* A column such as "en_note" is no language. */
static const Language *find_language(Span text)
{
    const LanguageName name = parse_name(text);
    return !name.script[0] || is_script(name.script) ? name.language : NULL;
}

const char *language_code(Span name)
{
    const Language *language = find_language(name);
    return language ? language->code : NULL;
}

const char *language_english_name(Span name)
{
    const Language *language = find_language(name);
    return language ? language->name : NULL;
}

bool language_is_common(Span name)
{
    return find_language(name) && parse_name(name).is_common;
}

bool language_is_cyrillic(const char *name)
{
    const char *code = language_code(span_of(name));
    return code && words_contain("be bg mk ru uk", span_of(code));
}

bool language_same(Span a, Span b)
{
    if (a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0)
        return true;
    const Language *language = find_language(a);
    return language && language == find_language(b);
}

/* The script that the name states or implies, or "". */
static const char *stated_script(const LanguageName *name)
{
    const bool is_chinese = name->language && strcmp(name->language->code, "zh") == 0;
    return !name->script[0] && is_chinese && words_contain("hk mo tw", span_of(name->region)) ? "hant" : name->script;
}

/* The same, or else the usual one of a known language. */
static const char *likely_script(const LanguageName *name)
{
    if (stated_script(name)[0] || !name->language)
        return stated_script(name);
    for (size_t i = 0; i < COUNT_OF(usual_scripts); i++)
        if (words_contain(usual_scripts[i].codes, span_of(name->language->code)))
            return usual_scripts[i].script;
    return "latn";
}

bool language_is_right_to_left(Span text)
{
    const LanguageName name = parse_name(text);
    return words_contain("arab hebr thaa syrc nkoo adlm", span_of(likely_script(&name)));
}

void language_tag(Span text, char *tag, size_t capacity)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    const LanguageName name = parse_name(text), plain = {.language = name.language};
    const size_t length = strlen(name.base);
    const bool is_code = (length == 2 || length == 3) && strspn(name.base, letters) == length;
    AUTO(buffer_free) Buffer parts = {0};
    if (name.language || is_code) {
        buffer_printf(&parts, "%s", name.language && !(is_code && length == 2) ? name.language->code : name.base);
        if (strspn(name.script, letters) == SCRIPT_SIZE && strcmp(name.script, likely_script(&plain)) != 0)
            buffer_printf(&parts, "-%c%s", toupper(name.script[0]), name.script + 1);
        if (strspn(name.region, letters) == REGION_SIZE)
            buffer_printf(&parts, "-%c%c", toupper(name.region[0]), toupper(name.region[1]));
    }
    snprintf(tag, capacity, "%s", buffer_span(&parts).data);
}

static bool contradicts(const char *a, const char *b)
{
    return a[0] && b[0] && strcmp(a, b) != 0;
}

static bool is_main_code(const LanguageName *name)
{
    return name->language && (strcmp(name->base, name->language->code) == 0 ||
                              span_starts_with(span_of(name->language->aliases), name->base));
}

int language_match(Span wanted, Span offered)
{
    const LanguageName a = parse_name(wanted), b = parse_name(offered);
    const bool same_base = a.base[0] && strcmp(a.base, b.base) == 0;
    if (!(same_base || (a.language && a.language == b.language)) || contradicts(stated_script(&a), likely_script(&b)) ||
        contradicts(a.region, b.region))
        return 0;
    /* From the most important to the least. */
    const bool merits[] = {true,
                           strcmp(likely_script(&a), likely_script(&b)) == 0,
                           strcmp(a.region, b.region) == 0,
                           same_base,
                           is_main_code(&b),
                           strcmp(a.script, b.script) == 0};
    int score = 0;
    for (size_t i = 0; i < COUNT_OF(merits); i++)
        score = 2 * score + merits[i];
    return score;
}
