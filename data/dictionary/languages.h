/* The names that a language goes by in users' files. */
#pragma once

#include "core/base/bytes.h"

/* The two-letter code for "ru", "RU", "rus", "Russian", "русский" or "ru-RU"; NULL for a name that is not known. */
const char *language_code(Span name);
/* Whether it is known to be written in Cyrillic alone. */
bool language_is_cyrillic(const char *name);
/* Whether the names are equal but for case, or are known to mean one language. */
bool language_same(Span a, Span b);
