/* Space-separated lists of words, as option tables write choices and aliases. */
#pragma once

#include "core/base/bytes.h"

/* Takes the next word off `*list`, which may be NULL. */
bool words_next(const char **list, Span *word);
/* The word's index, or -1. */
int words_find(const char *list, Span word);
bool words_contain(const char *list, Span word);
/* The word at `index`, or an empty span. */
Span words_at(const char *list, int index);
/* Appends "a, b or c". */
void words_enumerate(const char *list, Buffer *text);
/* The insertions, deletions, substitutions and swaps of neighbours between a result of words_nearest and its `typed`.
 */
size_t words_distance(Span a, Span b);
/* The word that `typed` is most likely a misspelling of, or an empty span if none is close. */
Span words_nearest(const char *list, Span typed);
