/* Web pages and fragments of them, in HTML or XHTML. */
#pragma once

#include "data/documents/document.h"

extern const DocumentFormat html_format;

/* For XHTML alone, which has to be well formed. */
Rewrite xhtml_rewrite;
/* For HTML in UTF-8 within another format, where it begins at `line`. */
bool html_rewrite_fragment(Document *document, Span input, int64_t line, Buffer *output, Error *err);
