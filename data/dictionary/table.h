/* The SQLite side of a dictionary: finds the table and reads its two columns. */
#pragma once

#include "data/dictionary/dictionary.h"

/* The cells are as the user stored them, in any encoding, and last until the visitor returns. NULL is empty. */
typedef bool RowVisitor(void *context, Span source, Span target, Error *err);

/* Visits the rows in the table's own order. Never writes to the file or beside it. */
bool table_read(const DictionaryOptions *options, RowVisitor *visit, void *context, Error *err);
