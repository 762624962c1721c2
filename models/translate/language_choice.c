#include "models/translate/language_choice.h"

#include "core/base/span.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"
#include "tokenizers/vocab.h"

#include <ctype.h>

enum { MOST_LISTED = 8, LONGEST_SHOWN = 40, SAME_LANGUAGE = 1000 };

static Span shown(Span name)
{
    return text_shorten((Span){name.data, text_valid_prefix(name)}, LONGEST_SHOWN);
}

/* `pair` is in the model's own spelling. */
static bool serves(const Prompt *prompt, LanguagePair pair)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (pair.name[side].size && prompt->language[side][0] &&
            !span_equal(pair.name[side], span_of(prompt->language[side])))
            return false;
    return true;
}

/* One side's languages, among the prompts that serve `pair`. */
static Vocab *list_choices(const Prompts *prompts, Side side, LanguagePair pair)
{
    Vocab *choices = vocab_create();
    for (const Prompt *prompt = prompts->items; prompt < prompts->items + prompts->count; prompt++)
        if (prompt->language[side][0] && serves(prompt, pair))
            vocab_add(choices, span_of(prompt->language[side]));
    return choices;
}

static int common_prefix(Span a, Span b)
{
    size_t size = 0;
    while (size < MIN(a.size, b.size) && tolower((unsigned char)a.data[size]) == tolower((unsigned char)b.data[size]))
        size++;
    return (int)size;
}

static int nearness(Span typed, Span choice)
{
    const char *name = language_english_name(choice);
    if (typed.size && language_same(typed, choice))
        return SAME_LANGUAGE;
    return MAX(common_prefix(typed, choice), name ? common_prefix(typed, span_of(name)) : 0);
}

/* Returns "de (German), fr (French)": all the choices, or the nearest to `typed` if there are many. */
static char *describe_choices(const Vocab *choices, Span typed)
{
    const int count = vocab_size(choices);
    AUTO_FREE int *scores = mem_alloc(count + 1, sizeof *scores);
    for (int i = 0; i < count; i++)
        scores[i] = nearness(typed, vocab_token(choices, i));
    AUTO(buffer_free) Buffer text = {0};
    for (int listed = 0; listed < MIN(count, MOST_LISTED); listed++) {
        int best = 0;
        for (int i = 1; i < count; i++)
            best = scores[i] > scores[best] ? i : best;
        scores[best] = -1;
        const char *name = language_english_name(vocab_token(choices, best));
        buffer_printf(&text, "%s%.*s", listed ? ", " : "", SPAN_ARGS(vocab_token(choices, best)));
        if (name)
            buffer_printf(&text, " (%s)", name);
    }
    if (count > MOST_LISTED)
        buffer_printf(&text, " and %d more", count - MOST_LISTED);
    return mem_strdup(buffer_span(&text).data);
}

/* Gives a side of `pair` the model's spelling of `typed`, among the prompts that serve the other side. */
static bool find_language(const Prompts *prompts, Side side, Span typed, LanguagePair *pair, Error *err)
{
    AUTO_PTR(vocab_free) Vocab *choices = list_choices(prompts, side, *pair);
    if (!typed.size || !vocab_size(choices))
        return true;
    const Span source = pair->name[SOURCE];
    Span found = {0};
    int best = 0;
    bool is_tie = false;
    for (const Prompt *prompt = prompts->items; prompt < prompts->items + prompts->count; prompt++) {
        const Span offered = span_of(prompt->language[side]);
        const int score = serves(prompt, *pair) ? language_match(typed, offered) : 0;
        is_tie = score == best ? is_tie || (best && !span_equal(offered, found)) : is_tie && score < best;
        found = score > best ? offered : found;
        best = MAX(best, score);
    }
    pair->name[side] = found;
    if (best && !is_tie)
        return true;
    AUTO_FREE char *list = describe_choices(choices, typed);
    return fail_usage(err, "-%s_lang %.*s: the model has %s %s language%s%.*s; it has %s", side_option(side),
                      SPAN_ARGS(shown(typed)), is_tie ? "more than one such" : "no such", side_name(side),
                      source.size ? " for the source " : "", SPAN_ARGS(source.size ? source : span_of("")), list);
}

static bool find_pair(const Prompts *prompts, LanguagePair wanted, LanguagePair *pair, Error *err)
{
    return find_language(prompts, SOURCE, wanted.name[SOURCE], pair, err) &&
           find_language(prompts, TARGET, wanted.name[TARGET], pair, err);
}

bool prompt_check_languages(const Prompts *prompts, LanguagePair wanted, Error *err)
{
    return find_pair(prompts, wanted, &(LanguagePair){0}, err);
}

const Prompt *prompt_choose(const Prompts *prompts, LanguagePair wanted, Error *err)
{
    LanguagePair pair = {0};
    if (!find_pair(prompts, wanted, &pair, err))
        return NULL;
    if (prompts->tuned && serves(&prompts->items[prompts->tuned - 1], pair))
        return &prompts->items[prompts->tuned - 1];
    for (int side = TARGET; side >= SOURCE; side--) {
        AUTO_PTR(vocab_free) Vocab *choices = list_choices(prompts, side, pair);
        if (vocab_size(choices) > 1) {
            AUTO_FREE char *list = describe_choices(choices, span_of(""));
            error_set(err, ERROR_USAGE, "the model needs -%s_lang, the language to translate %s; it has %s",
                      side_option(side), side == SOURCE ? "from" : "into", list);
            return NULL;
        }
    }
    const Prompt *prompt = prompts->items;
    while (!serves(prompt, pair)) /* each of the pair's languages came from a prompt that serves it */
        prompt++;
    return prompt;
}

static void append_prompt_text(Span form, LanguagePair pair, Buffer *text)
{
    static const char *const fields[SIDE_COUNT] = {"{source}", "{target}"};
    while (form.size) {
        Side side = SOURCE;
        while (side < SIDE_COUNT && !span_drop_prefix(&form, fields[side]))
            side++;
        const char *name = side < SIDE_COUNT ? language_english_name(pair.name[side]) : NULL;
        buffer_append(text, name                ? span_of(name)
                            : side < SIDE_COUNT ? pair.name[side]
                                                : text_next_character_bytes(&form));
    }
}

bool prompt_add_pair(Prompts *prompts, LanguagePair pair, bool any_name, Error *err)
{
    AUTO_PTR(vocab_free) Vocab *sources = list_choices(prompts, SOURCE, (LanguagePair){0});
    if (!pair.name[SOURCE].size && vocab_size(sources) == 1)
        pair.name[SOURCE] = vocab_token(sources, 0);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const Span name = pair.name[side];
        if (!name.size)
            return fail_usage(err, "a pair that is new to the model needs both -src_lang and -tgt_lang");
        const char *code = language_code(name);
        if (!code && !(any_name && language_match(name, name)))
            return fail_usage(err, "-%s_lang %.*s: ferry knows no such language; give a code such as de or deu",
                              side_option(side), SPAN_ARGS(shown(name)));
        if (code && language_match(name, span_of(code))) /* if not, the name has an unusual script, which must stay */
            pair.name[side] = span_of(code);
    }
    AUTO(buffer_free) Buffer text = {0};
    append_prompt_text(span_of(prompts->form), pair, &text);
    prompts_add(prompts, pair.name[SOURCE], pair.name[TARGET], buffer_span(&text));
    prompts->tuned = prompts->count;
    return true;
}

bool prompt_choose_for_tuning(Prompts *prompts, LanguagePair wanted, Error *err)
{
    const Prompt *prompt = prompts->count ? prompt_choose(prompts, wanted, err) : NULL;
    if (prompt)
        prompts->tuned = (int)(prompt - prompts->items) + 1;
    else if (prompts->form && (wanted.name[TARGET].size || (wanted.name[SOURCE].size && !prompts->count)))
        return prompt_add_pair(prompts, wanted, false, err);
    return prompt || !prompts->count;
}
