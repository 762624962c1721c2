/* Finds the numbers that a text writes in digits, and pairs those of a source with those of its translation. */
#pragma once

#include "models/translate/protection/number_words.h"
#include "models/translate/protection/requirements.h"

/* Digits, with any separators between them and any minus sign before them. */
typedef struct Number {
    ByteRange range;
    /* Hashes of its value, whatever its separators: as it stands, twelve hours later, and without its magnitude. */
    uint64_t value, later, mantissa;
    int small;              /* the value of a number word that may stand for it, or NO_NUMBER */
    int short_year;         /* for 1900 to 2099, the last two digits; otherwise NO_NUMBER */
    bool may_be_short_year; /* or may be written as one: a decade, the end of a range, or '92 */
    bool is_negative, follows_dash;
    bool is_grouped;     /* it has commas or dots between thousands */
    bool has_parts;      /* it may be a date, a time, or several numbers with spaces between them */
    bool has_multiplier; /* after it, such as "million" */
    bool in_word;        /* as in mp3. It need not be kept, but may stand for one that must. */
    bool is_matched;
} Number;

/* Zero it once, and set `count` to 0 to reuse it. */
typedef struct Numbers {
    Number *items;
    int count;
    size_t capacity;
} Numbers;

void numbers_find(Numbers *numbers, Span text, ByteRange gap);

typedef struct NumberedText {
    Span text;
    Numbers *numbers;
    const NumberStyle *style; /* NULL if the language is not known */
} NumberedText;

/* Sets is_matched for each number that the other side has too: with its own separators, in words, on the 12- or 24-hour
 * clock, with a multiplier, without its century, or as the parts of a date. Only a known target language may use words
 * for the source's digits. */
void numbers_match(NumberedText source, NumberedText target);
/* Whether the text has any word or sign that a translation might give as digits. */
bool has_number_words(Span text, const NumberStyle *style);

/* Appends a number, and changes its separators if it has thousands and both styles are known. */
void number_append(Buffer *text, Span number, const NumberStyle *from, const NumberStyle *to);
