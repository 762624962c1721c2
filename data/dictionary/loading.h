/* Opens the dictionary and the glossary that a user names. */
#pragma once

#include "data/dictionary/glossary.h"
#include "data/dictionary/post_editor.h"
#include "data/dictionary/word_counts.h"

typedef struct DictionaryOptions {
    TableName name;
    PostEditConfig editor;
    const char *report;
    const char *glossary; /* a file with the same two columns */
} DictionaryOptions;

/* Zero without -dict. */
typedef struct LoadedDictionary {
    Dictionary *dictionary;
    PostEditConfig editor;
    WordCounts *misses; /* with -report; the caller adds those of the lines that it writes */
} LoadedDictionary;

/* Checks that the options belong together, and opens the dictionary. Without `has_source` it refuses two languages of
 * one script. Call dictionary_unload whatever the outcome. */
bool dictionary_load(LoadedDictionary *loaded, const DictionaryOptions *options, bool has_source, Error *err);
/* Sets `glossary`, to NULL without -glossary. `encoding` is as in ReadOptions. */
bool dictionary_load_glossary(Glossary **glossary, const DictionaryOptions *options, const char *encoding, Error *err);
void dictionary_unload(LoadedDictionary *loaded);
