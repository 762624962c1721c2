/* Fills in the words that a model left untranslated, from a user's SQLite table. */
#pragma once

#include "core/bytes.h"

typedef struct DictionaryOptions {
    const char *path;
    const char *table;                             /* NULL for the only one that has both columns */
    const char *source_language, *target_language; /* the names of the columns */
} DictionaryOptions;

typedef struct Dictionary Dictionary;

/* Reads the table into memory, so it needs no index and the file may go away afterwards. */
Dictionary *dictionary_open(const DictionaryOptions *options, Error *err);
void dictionary_free(Dictionary *dictionary);

/* Appends `line` to `out`, with a translation in place of each word that the source column has and the target column
 * lacks. Every other byte is kept. Returns how many words it replaced. Safe from several threads. */
int64_t dictionary_replace(const Dictionary *dictionary, Span line, Buffer *out);
