/* Books in EPUB 2 and 3: their pages, their tables of contents, and the title and language in their package file. */
#pragma once

#include "data/documents/document.h"

extern const DocumentFormat epub_format;
