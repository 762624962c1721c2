/* The names that a language goes by, in users' files and options and in models. A name is a code of ISO 639 with an
 * optional script and region, as in de, deu, deu_Latn, de_DE and de-CH, or the English name. Case does not matter. */
#pragma once

#include "core/base/bytes.h"

/* The two-letter code for "ru", "RU", "rus", "Russian", "русский" or "ru-RU"; NULL for a name that is not known. */
const char *language_code(Span name);
/* "Russian" for the same, or NULL. */
const char *language_english_name(Span name);
/* Whether it is one of the few dozen that dictionaries are usually for. Use it to guess whether a word names a language
 * at all, since many other codes, such as "to" and "so", are ordinary words. */
bool language_is_common(Span name);
/* Whether it is known to be written in Cyrillic alone. */
bool language_is_cyrillic(const char *name);
/* Whether its script, stated or usual, runs from right to left. */
bool language_is_right_to_left(Span name);
/* Writes its tag by BCP 47, such as "de" for deu_Latn and "pt-BR" for pt_br, or "" if the name cannot be one. */
void language_tag(Span text, char *tag, size_t capacity);
/* Whether the names are equal but for case, or are known to mean one language. */
bool language_same(Span a, Span b);
/* How well `offered` serves someone who asked for `wanted`: the higher the better, and 0 for another language, script
 * or region. A code that is not known still matches itself. */
int language_match(Span wanted, Span offered);
