/* The options that name a dictionary, for translate and replace-unk. */
#pragma once

#include "cmd/options/option.h"
#include "data/dictionary/dictionary.h"

/* Fills a DictionaryOptions. */
extern const Option dictionary_options[];

/* Checks that the options belong together and that `output` is not the dictionary, then opens it. Without -dict,
 * `dictionary` becomes NULL. */
bool open_dictionary(const DictionaryOptions *options, const char *output, Dictionary **dictionary, Error *err);
