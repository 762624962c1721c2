/* The table of document formats. */
#pragma once

#include "data/documents/document.h"

/* It ends with NULL. */
extern const DocumentFormat *const document_formats[];

/* By a format's name or one of its extensions, in any case; or, with `is_path`, by the extension of a path, before any
 * .gz or .zst. Gives NULL for plain text, which "text" and every unknown extension mean. Fails for an unknown name, and
 * for a format that cannot be translated, with a way to convert it. */
bool document_format_find(const char *name, bool is_path, const DocumentFormat **format, Error *err);
/* Logs a warning if the format states its language, and the target's is not known. */
void document_warn_of_language(const Document *document);
