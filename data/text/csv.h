/* CSV and TSV quoting, as spreadsheets read and write it, and escaping against formula injection. */
#pragma once

#include "core/base/bytes.h"

#define CSV_STILL_OPEN SIZE_MAX

/* `at` lies inside a quoted cell. Gives the offset just past the first quote from there on that is not doubled, or
 * CSV_STILL_OPEN. The caller checks that a delimiter follows. */
size_t csv_quoted_end(Span text, size_t at);
/* Appends the contents of a quoted cell, which is given with both of its quotes. */
void csv_append_unquoted(Buffer *contents, Span cell);

/* Appends what a file of this name starts with, and gives its delimiter: a comma for .csv, and otherwise a tab. */
char csv_begin(Buffer *text, const char *path);
/* Appends a line of cells, quoted where needed. An apostrophe goes before whatever a spreadsheet would run as a
 * formula. */
void csv_append_row(Buffer *text, const Span *cells, int count, char delimiter);
/* A cell's contents without those apostrophes. The result is `cell` itself, or replaces `scratch`. */
Span csv_unescape_formulas(Span cell, Buffer *scratch);
