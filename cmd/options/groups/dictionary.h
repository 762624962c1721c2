/* The options that name a dictionary, and those of the dictionary pass. */
#pragma once

#include "cmd/options/option.h"
#include "data/dictionary/loading.h"

/* Fills a TableName, for `ferry dict`. */
extern const Option table_options[];
/* Fills a DictionaryOptions, for translate and replace-unk. */
extern const Option dictionary_options[];
/* The same, for commands that search. */
extern const Option glossary_options[];

/* Writes -report, if it was given. */
bool dictionary_report(const LoadedDictionary *loaded, const DictionaryOptions *options, Error *err);
