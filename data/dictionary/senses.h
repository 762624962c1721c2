/* Splits a dictionary cell, such as "1. mill (for grain); factory [tech.]", into senses that can be put in a
 * sentence. */
#pragma once

#include "core/base/bytes.h"

/* Appends the cell's senses in order, each followed by a line feed. A sense is plain text with single spaces, and
 * without numbering, notes in brackets, pronunciations and grammar labels. */
void senses_append(Buffer *senses, Span cell);
/* The same for a cell of the column that is searched. There a comma divides only single words, so that "well, I never"
 * gives no entry for "well". */
void senses_append_headwords(Buffer *headwords, Span cell);

/* Whether the cell may hold notes. If not, all its words belong to its senses. */
bool senses_have_notes(Span cell);

/* Takes the next sense off the output of senses_append, or returns false. */
bool senses_next(Span *senses, Span *sense);
