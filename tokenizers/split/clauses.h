/* Where to cut a sentence that is too long. */
#pragma once

#include "core/base/bytes.h"

/* Cuts at the strongest break near the middle: a semicolon or a colon, then a dash, a comma, a conjunction, any space
 * and, where there is none, between two characters. `sentence` has no white space around it, and nor have the halves.
 * Returns false for a single character. */
bool clause_cut(Span sentence, Span halves[2]);
