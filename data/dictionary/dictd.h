/* FreeDict's dictionaries as Debian ships them for dictd: NAME.index, and NAME.dict.dz or NAME.dict. */
#pragma once

#include "data/dictionary/entries.h"

/* Both may hold any bytes; `articles` is decompressed. Emits each line of translations in an article, with its
 * headword. An error names the line of the index, and the caller adds the file. */
bool dictd_parse(Span index, Span articles, EntrySink sink, Error *err);
