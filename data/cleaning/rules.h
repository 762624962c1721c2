/* The faults that can be seen in a pair's characters alone. */
#pragma once

#include "data/cleaning/verdict.h"

/* Whether a side has replacement or control characters, is UTF-8 that was read as Windows-1252, or has question marks
 * in place of its accented letters. */
bool rules_broken_encoding(TextPair pair);

/* Moses's tokeniser writes &apos; and a few others on purpose, so those are no markup in `tokenised` text. */
typedef enum Markup { MARKUP_NONE, MARKUP_MATCHING, MARKUP_UNMATCHED } Markup;

/* Compares the sides' tags, character references and wiki brackets. */
Markup rules_markup(TextPair pair, bool tokenised);
