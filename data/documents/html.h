/* Web pages and fragments of them, in HTML or XHTML. */
#pragma once

#include "data/documents/document.h"

extern const DocumentFormat html_format;

/* For XHTML alone, which has to be well formed. */
Rewrite xhtml_rewrite;
