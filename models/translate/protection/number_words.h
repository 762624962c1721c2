/* How a few languages write numbers: their separators, and the words that a translation may give for digits. */
#pragma once

#include "core/base/bytes.h"

enum { MAX_SPELLED = 100, SOME_NUMBER = MAX_SPELLED + 1, NO_NUMBER = -1 };

typedef struct NumberStyle {
    const char *language, *group_separator, *decimal_separator;
    /* The beginnings of words, in lower case, each after the value that it has. Months count as their numbers. */
    const char *words;
} NumberStyle;

/* NULL for a language that has none, and for an empty name. */
const NumberStyle *number_style_of(Span language);

/* The value of a word in lower case, SOME_NUMBER for one such as "dozen", or NO_NUMBER. A null style is all of them. */
int number_word_value(const NumberStyle *style, Span word);
/* For a word in lower case, in any language: such as "minus" or "below", and such as "evening". */
bool means_minus(Span word);
bool means_second_half_of_day(Span word);
/* Whether a text in lower case begins with a multiplier, such as "million", in any language. */
bool begins_with_multiplier(Span text);
