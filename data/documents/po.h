/* Fills the empty entries of gettext's catalogues and templates, and marks them fuzzy. */
#pragma once

#include "data/documents/document.h"

extern const DocumentFormat po_format;
