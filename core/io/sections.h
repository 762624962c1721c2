/* The container of ferry's own file formats: a signature, a version, then sections under four-letter tags. A reader
 * skips an unknown section whose tag is in lower case, and refuses one in capitals, which marks it as required. */
#pragma once

#include "core/base/bytes.h"

typedef struct Format {
    const char *signature;
    const char *name; /* for messages */
    unsigned version;
    const char *const *tags;
    int tag_count;
} Format;

void sections_begin(Buffer *bytes, const Format *format);
/* `section` indexes the format's tags. An empty section is left out. */
void sections_add(Buffer *bytes, const Format *format, int section, Span contents);
/* The same, and empties `contents` for the next section. */
void sections_move(Buffer *bytes, const Format *format, int section, Buffer *contents);

/* Fills sections[tag_count]; absent ones are empty. The caller adds the file's name to an error. */
bool sections_read(Span bytes, const Format *format, Span *sections, Error *err);
