/* OpenNMT-py's phrase table: lines of `source|||target` that say what to write instead of a copied word. */
#pragma once

#include "core/base/bytes.h"

typedef struct PhraseTable PhraseTable;

/* Spaces around either side are dropped, blank lines are skipped, and the last entry for a word wins. */
PhraseTable *phrase_table_load(const char *path, const char *encoding, Error *err);
void phrase_table_free(PhraseTable *table);

/* Leaves `target` alone and returns false if the word has no entry. */
bool phrase_table_find(const PhraseTable *table, Span word, Span *target);
