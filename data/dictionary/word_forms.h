/* Compares text with a glossary's terms, unit by unit, allowing for inflection. A unit is a run of letters and digits,
 * one character of a script that has no spaces, or one sign. Spaces and hyphens only divide units, so "decision making"
 * is "decision-making". All text is valid UTF-8. */
#pragma once

#include "data/dictionary/stemmer.h"

/* Chinese and Japanese; Thai, Lao, Tibetan, Burmese and Khmer; and Korean, which joins particles to its nouns. */
bool word_forms_is_unspaced(int32_t code);
/* Takes the next unit off `rest`, or returns false. */
bool word_forms_next_unit(Span *rest, Span *unit);

/* The rules of one language. Zero it once. One thread at a time may use it. */
typedef struct WordForms {
    const char *language; /* its code, or NULL */
    Stemmer *stemmer;
    Buffer plain, folded[2];
} WordForms;

/* `language` is any name. For one that is not known, words have only one form. */
void word_forms_set_language(WordForms *forms, const char *language);
void word_forms_free(WordForms *forms);

/* It is the same for all forms of a unit, and for some other words too. */
uint64_t word_forms_key(WordForms *forms, Span unit);

/* How well a unit of text matches one of a term. Lower is better. */
typedef enum FormMatch { FORM_EXACT, FORM_OTHER_CASE, FORM_INFLECTED, FORM_NONE } FormMatch;

/* For units with one key. The text may have more capitals than the term, but not fewer. */
FormMatch word_forms_compare(WordForms *forms, Span unit, Span term);
/* Whether a unit of a translation uses one of a term: as it is, inflected or, with `in_compounds`, as a part. */
bool word_forms_uses(WordForms *forms, Span unit, Span term, bool in_compounds);
/* Whether a text ends with a term and then a letter or two that make no form of it, as "Karrel" does for "Karre". Only
 * German endings are known. */
bool word_forms_has_wrong_ending(const WordForms *forms, Span text, Span term);
