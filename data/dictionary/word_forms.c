#include "data/dictionary/word_forms.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/dictionary/spelling.h"
#include "data/text/languages.h"
#include "tokenizers/split/characters.h"
#include "tokenizers/text.h"

/* In bytes. */
enum { LONGEST_ENDING = 2, SHORTEST_PART = 4 };

bool word_forms_is_unspaced(int32_t code)
{
    return code >= 0xe00 && (code < 0x10a0 || (code >= 0x1780 && code < 0x1800) || (code >= 0xac00 && code < 0xd7a4) ||
                             is_unspaced(code));
}

static bool is_in_run(int32_t code)
{
    return (is_alphanumeric(code) || code == '_') && !word_forms_is_unspaced(code);
}

static bool is_apostrophe(int32_t code)
{
    return code == '\'' || code == u'’';
}

/* An apostrophe divides "l'eau" and "dog's", but "won't" has no "won" in it. */
static bool continues_run(Span text, Character next)
{
    return is_in_run(next.code) || (is_apostrophe(next.code) && span_equal(letters_at(text, next.end), span_of("t")));
}

bool word_forms_next_unit(Span *rest, Span *unit)
{
    Character first = character_at(*rest, 0);
    while (first.start < rest->size &&
           (first.code == ' ' || first.code == '-' || first.code == 0x2010 || first.code == 0x2011))
        first = character_at(*rest, first.end);
    if (first.start == rest->size)
        return false;
    const bool is_run = is_in_run(first.code);
    Character next = character_at(*rest, first.end);
    while (is_accent(next.code) || (is_run && continues_run(*rest, next)))
        next = character_at(*rest, next.end);
    *unit = text_between(*rest, first.start, next.start);
    *rest = span_after(*rest, next.start);
    return true;
}

void word_forms_set_language(WordForms *forms, const char *language)
{
    const char *code = language_code(span_of(language));
    if (code == forms->language)
        return;
    stemmer_free(forms->stemmer);
    forms->stemmer = stemmer_create(language);
    forms->language = code;
}

void word_forms_free(WordForms *forms)
{
    stemmer_free(forms->stemmer);
    buffer_free(&forms->plain);
    buffer_free(&forms->folded[0]);
    buffer_free(&forms->folded[1]);
}

static Span fold(WordForms *forms, int slot, Span unit)
{
    buffer_truncate(&forms->folded[slot], 0);
    spelling_append_folded(&forms->folded[slot], spelling_plain(unit, &forms->plain));
    return buffer_span(&forms->folded[slot]);
}

static uint64_t stem_key(WordForms *forms, Span folded)
{
    return span_hash(stemmer_stem(forms->stemmer, folded), 0);
}

uint64_t word_forms_key(WordForms *forms, Span unit)
{
    return stem_key(forms, fold(forms, 0, unit));
}

/* Snowball's English stems also join words that are merely related, such as "universe" and "university". */
static bool is_english_form(Span word, Span term)
{
    const size_t shared = span_common_prefix(word, term);
    Span ending = span_after(word, shared);
    const Span dropped = span_after(term, shared);
    if (dropped.size)
        return span_equal(dropped, span_of("e"))   ? span_equal(ending, span_of("ing"))
               : span_equal(dropped, span_of("y")) ? words_contain("ies ied", ending)
                                                   : false;
    if (shared > 0 && ending.size > 2 && ending.data[0] == term.data[shared - 1])
        ending = span_after(ending, 1);
    return words_contain("s es d ed ing", ending);
}

/* Snowball leaves most endings on a German verb. */
static bool is_german_verb_form(Span word, Span term)
{
    if (!span_drop_suffix(&term, "en") && !span_drop_suffix(&term, "n"))
        return false;
    if (span_common_prefix(word, term) < term.size)
        span_drop_prefix(&word, "ge");
    return term.size > LONGEST_ENDING && span_common_prefix(word, term) == term.size &&
           words_contain("e st t te ten et ete eten", span_after(word, term.size));
}

static bool is_in(const WordForms *forms, const char *language)
{
    return forms->language && strcmp(forms->language, language) == 0;
}

/* Both are folded. */
static bool is_form(WordForms *forms, Span word, Span term, bool may_be_verb)
{
    const bool is_german = is_in(forms, "de");
    if (is_german && may_be_verb && is_german_verb_form(word, term))
        return true;
    if ((is_german && word.size < term.size) || (is_in(forms, "en") && !is_english_form(word, term)))
        return false;
    return stem_key(forms, word) == stem_key(forms, term);
}

/* "Apple" is not "apple", and "US" is not "Us". "iPhone" may begin with either letter. */
static bool has_capitals_of(Span unit, Span term)
{
    Character own = character_at(unit, 0), wanted = character_at(term, 0);
    for (; wanted.start < term.size && own.start < unit.size;
         own = character_at(unit, own.end), wanted = character_at(term, wanted.end))
        if (is_capital(wanted.code) && is_lowercase(own.code))
            return false;
    return true;
}

FormMatch word_forms_compare(WordForms *forms, Span unit, Span term)
{
    if (span_equal(unit, term))
        return FORM_EXACT;
    if (!has_capitals_of(unit, term))
        return FORM_NONE;
    const Span own = fold(forms, 0, unit), wanted = fold(forms, 1, term);
    if (span_equal(own, wanted))
        return FORM_OTHER_CASE;
    return is_form(forms, own, wanted, false) ? FORM_INFLECTED : FORM_NONE;
}

bool word_forms_uses(WordForms *forms, Span unit, Span term, bool in_compounds)
{
    const Span own = fold(forms, 0, unit), wanted = fold(forms, 1, term);
    /* Capitals within a word, as in "GitHub", are its spelling. */
    if (spelling_has_capital(span_after(term, character_at(term, 0).end)) && !has_capitals_of(unit, term))
        return false;
    if (span_equal(own, wanted) || is_form(forms, own, wanted, spelling_capitals(term) == CAPITALS_NONE))
        return true;
    if (!in_compounds || own.size < wanted.size || !is_letter(character_before(wanted, wanted.size).code))
        return false;
    const char *found = memmem(own.data, own.size, wanted.data, wanted.size);
    if (wanted.size < SHORTEST_PART)
        return found == own.data && own.size <= wanted.size + LONGEST_ENDING && wanted.size > LONGEST_ENDING;
    /* A few letters before it are a prefix, which makes another word. */
    return found && (found == own.data || found - own.data >= SHORTEST_PART);
}

bool word_forms_has_wrong_ending(const WordForms *forms, Span text, Span term)
{
    term = span_after(term, character_at(term, 0).end); /* whose case may differ */
    for (size_t size = 0; size <= LONGEST_ENDING && size < text.size && term.size && is_in(forms, "de"); size++) {
        const size_t end = text.size - size;
        if (end >= term.size && span_equal(text_between(text, end - term.size, end), term))
            return size > 0 && !words_contain("e n s r m t d en es er em et se st te in ns", span_after(text, end));
    }
    return false;
}
