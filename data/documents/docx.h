/* Word's documents, transitional and strict: the body, headers, footers, notes, comments and text boxes. */
#pragma once

#include "data/documents/document.h"

extern const DocumentFormat docx_format;
