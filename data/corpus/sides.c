#include "data/corpus/sides.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

enum { LISTED_NAMES = 40, LISTED_BYTES = 30 };

static const char *const side_words[SIDE_COUNT] = {"source src original input sourcestring",
                                                   "target tgt trg translation output targetstring"};

static bool same_name(Span a, Span b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

/* "en" for "text_en", and "English" for "English sentence". */
static Span bare_name(Span name)
{
    const char *fillers = "sentence text";
    for (Span word; words_next(&fillers, &word) && name.size > 1;) {
        if (name.size <= word.size + 1)
            continue;
        const size_t rest = name.size - word.size - 1;
        if (strchr("_- ", name.data[word.size]) && same_name((Span){name.data, word.size}, word))
            return span_after(name, word.size + 1);
        if (strchr("_- ", name.data[rest]) && same_name(span_after(name, rest + 1), word))
            return (Span){name.data, rest};
    }
    return name;
}

static bool is_side_word(Span name, Side side)
{
    const char *list = side_words[side];
    for (Span word; words_next(&list, &word);)
        if (same_name(bare_name(name), word))
            return true;
    return false;
}

/* A field called "id" is Indonesian only for someone who asks for that. */
static bool is_language(Span name)
{
    return language_code(bare_name(name)) && !same_name(name, span_of("id"));
}

/* The higher the better, and 0 for no match. */
static int match(const char *wanted, Span name)
{
    return !wanted ? 0 : same_name(span_of(wanted), name) ? INT_MAX : language_match(span_of(wanted), bare_name(name));
}

static bool fail_listing(const SideChoice *choice, const char *problem, Error *err)
{
    AUTO(buffer_free) Buffer list = {0};
    for (int32_t id = 0; id < vocab_size(choice->seen); id++)
        buffer_printf(&list, "%s%.*s", id ? ", " : "", SPAN_ARGS(vocab_token(choice->seen, id)));
    return fail_usage(err, "%s; give -src_lang and -tgt_lang from those that it has: %s%s", problem,
                      buffer_span(&list).data, vocab_size(choice->seen) == LISTED_NAMES ? " and more" : "");
}

static bool find_wanted(const SideChoice *choice, Side side, const Span *names, int count, int chosen[SIDE_COUNT],
                        Error *err)
{
    const char *wanted = choice->wanted[side] ? choice->wanted[side] : choice->settled[side];
    int best = 0;
    bool tied = false;
    for (int i = 0; i < count; i++) {
        const int score = i == chosen[!side] ? 0 : match(wanted, names[i]);
        tied = score > best ? false : tied || (score && score == best && !same_name(names[i], names[chosen[side]]));
        chosen[side] = score > best ? i : chosen[side];
        best = MAX(best, score);
    }
    AUTO_FREE char *problem = tied ? mem_format("has several variants of %s", wanted) : NULL;
    return !tied || fail_listing(choice, problem, err);
}

/* Whether a field that was not chosen could have been. A second field of a chosen name could not. */
static bool is_spare(const SideChoice *choice, const Span *names, int count, const int chosen[SIDE_COUNT], int index)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (chosen[side] != NO_FIELD && same_name(names[index], names[chosen[side]]))
            return false;
    return choice->all_languages || is_language(names[index]) || (count == SIDE_COUNT && choice->ordered);
}

/* Gives a side that nothing names the one field that is left. */
static bool fill_unnamed(SideChoice *choice, const Span *names, int count, int chosen[SIDE_COUNT], Error *err)
{
    const bool has_direction = choice->ordered || chosen[SOURCE] != NO_FIELD || chosen[TARGET] != NO_FIELD;
    for (int i = 0; i < count; i++) {
        if (!is_spare(choice, names, count, chosen, i))
            continue;
        Side side = SOURCE;
        while (side < SIDE_COUNT && (chosen[side] != NO_FIELD || choice->wanted[side] || choice->settled[side]))
            side++;
        if (side == SIDE_COUNT)
            return fail_listing(choice, "has other languages than the two that could be chosen", err);
        if (!has_direction)
            return choice->wanted[SOURCE] || choice->wanted[TARGET] ||
                   fail_listing(choice, "does not say which language is the source", err);
        chosen[side] = i;
        choice->settled[side] = mem_format("%.*s", SPAN_ARGS(names[i]));
    }
    return true;
}

static bool choose(SideChoice *choice, const Span *names, int count, int chosen[SIDE_COUNT], Error *err)
{
    choice->seen = choice->seen ? choice->seen : vocab_create();
    for (int i = 0; i < count && vocab_size(choice->seen) < LISTED_NAMES; i++)
        if (names[i].size)
            vocab_add(choice->seen, text_shorten(names[i], LISTED_BYTES));
    chosen[SOURCE] = chosen[TARGET] = NO_FIELD;
    bool all_named = true;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!find_wanted(choice, side, names, count, chosen, err))
            return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        for (int i = 0; i < count && chosen[side] == NO_FIELD; i++)
            chosen[side] = i != chosen[!side] && is_side_word(names[i], side) ? i : NO_FIELD;
        all_named &= choice->wanted[side] || (chosen[side] != NO_FIELD && is_side_word(names[chosen[side]], side));
    }
    return all_named || fill_unnamed(choice, names, count, chosen, err);
}

void side_languages_set(SideLanguages *languages, Side side, Span name)
{
    if (name.size < sizeof languages->name[side])
        snprintf(languages->name[side], sizeof languages->name[side], "%.*s", SPAN_ARGS(name));
}

bool sides_choose(SideChoice *choice, const Span *names, int count, int chosen[SIDE_COUNT], Error *err)
{
    uint64_t hash = 1;
    for (int i = 0; i < count; i++)
        hash = span_hash(names[i], hash);
    if (hash != choice->last_hash && !choose(choice, names, count, choice->last, err))
        return false;
    choice->last_hash = hash;
    memcpy(chosen, choice->last, sizeof choice->last);
    if (choice->has_pair || chosen[SOURCE] == NO_FIELD || chosen[TARGET] == NO_FIELD)
        return true;
    choice->has_pair = true;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (choice->all_languages || is_language(names[chosen[side]]))
            side_languages_set(choice->found, side, bare_name(names[chosen[side]]));
    return true;
}

bool sides_check_found(const SideChoice *choice, Error *err)
{
    if (choice->has_pair || !choice->seen || !vocab_size(choice->seen))
        return true;
    const char *const *wanted = choice->wanted;
    AUTO_FREE char *problem = mem_format("has no pair of %s and %s", wanted[SOURCE] ? wanted[SOURCE] : "a source",
                                         wanted[TARGET] ? wanted[TARGET] : "a target");
    return fail_listing(choice, problem, err);
}

/* "German" beside "Deutsch" is a pair, and so are two words that happen to be the codes of little-known languages. */
bool sides_are_named(const Span *cells, int count, const char *const wanted[SIDE_COUNT])
{
    const Span *first = NULL;
    bool has_two = false, has_likely = false;
    for (const Span *cell = cells; cell < cells + count; cell++) {
        const bool is_likely = match(wanted[SOURCE], *cell) || match(wanted[TARGET], *cell) ||
                               is_side_word(*cell, SOURCE) || is_side_word(*cell, TARGET) ||
                               language_is_common(bare_name(*cell));
        if (!is_likely && !is_language(*cell))
            continue;
        const bool is_code =
            cell->size <= 2 || memchr(cell->data, '-', cell->size) || memchr(cell->data, '_', cell->size);
        has_likely |= is_likely;
        has_two |= first && (is_code ? !same_name(*first, *cell) : !language_same(*first, *cell));
        first = first ? first : cell;
    }
    return has_two && has_likely;
}

void side_choice_free(SideChoice *choice)
{
    vocab_free(choice->seen);
    free(choice->settled[SOURCE]);
    free(choice->settled[TARGET]);
}
