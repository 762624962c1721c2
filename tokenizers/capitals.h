/* Writing text in capitals, as its language does. */
#pragma once

#include "tokenizers/codec.h"

/* In Turkish and Azerbaijani, the capital of i is İ, and I is that of ı. */
typedef enum CaseRules { CASE_COMMON, CASE_TURKIC } CaseRules;

/* Judged by the text's first words. */
CaseRules case_rules_of_text(Span text);
/* Judged by the words that the side was trained on. A multilingual model gets CASE_COMMON. */
CaseRules case_rules_of(const Codec *codec, Side side);

/* Whether a text has a capital, and most of its letters are of a script with case. */
bool is_cased(Span text);

/* Appends `text` in capitals. ß becomes SS, and Greek loses its accents. */
void append_capitals(Buffer *out, Span text, CaseRules rules);
/* Appends `word` with a capital for its first character. */
void append_capitalized(Buffer *out, Span word, CaseRules rules);
/* Appends `text` in lower case. */
void append_lower_case(Buffer *out, Span text, CaseRules rules);
