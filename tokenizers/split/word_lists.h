/* The few words that decide where text is cut. A model does not know its languages, so each list serves them all:
 * English, German, French, Spanish, Italian, Portuguese, Polish, Russian and Ukrainian. */
#pragma once

#include "core/base/bytes.h"

typedef enum WordList {
    WORDS_TITLE,          /* abbreviations that lead on to something, and so end no sentence */
    WORDS_BEFORE_NUMBER,  /* abbreviations before a number, and otherwise perhaps plain words */
    WORDS_ABBREVIATION,   /* those that may end a sentence too */
    WORDS_BEFORE_ORDINAL, /* after these, "3." is "third" */
    WORDS_OPENING,        /* common at the start of a sentence, and never a name */
    WORDS_OF_SPEECH,
    WORDS_CONJUNCTION,
    WORDS_AFTER_HYPHEN,  /* particles that are written with one */
    WORDS_AFTER_OMISSION /* as in "pre- and post-war" */
} WordList;

/* In any case. */
bool word_is_in(Span word, WordList list);
