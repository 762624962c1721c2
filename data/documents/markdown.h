/* CommonMark with GitHub's tables, task lists, footnotes and formulas. Front matter, code, link targets and blocks of
 * HTML stay as they are. */
#pragma once

#include "data/documents/document.h"

extern const DocumentFormat markdown_format;
