/* The formats of uploads: those of data/documents, and two that only the server needs. */
#pragma once

#include "data/documents/document.h"

/* Pieces of HTML in UTF-8, each followed by a NUL. */
extern const DocumentFormat fragments_format;
/* Those two, and then NULL. */
extern const DocumentFormat *const upload_formats[];

/* As document_format_find, but plain text is a format too, which is translated line by line. Returns NULL on failure.
 */
const DocumentFormat *upload_format_find(const char *name, Error *err);
/* What follows the last dot of a file's name, or "". */
const char *upload_extension(const char *file_name);
/* Appends the extensions of all formats, each followed by a space. */
void upload_list_extensions(Buffer *words);
