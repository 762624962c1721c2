/* The SQLite side of a dictionary: finds the table, reads its two columns and adds rows. */
#pragma once

#include "data/dictionary/entries.h"

/* Whether the file begins as a SQLite database does. It does not read from a pipe. */
bool table_is_database(const char *path);
/* Visits the rows in the table's own order, as valid UTF-8; NULL is empty. Never writes to the file or beside it. */
bool table_read(const TableName *name, EntrySink sink, Error *err);

/* Adds all of its rows or none. */
typedef struct TableWriter TableWriter;

typedef struct TableCounts {
    int64_t added, present, incomplete;
} TableCounts;

/* The file, the table and the columns are made where they are missing. */
TableWriter *table_begin(const TableName *name, Error *err);
/* The sink skips a row that the table already has, and one with an empty cell. */
EntrySink table_sink(TableWriter *writer);
TableCounts table_counts(const TableWriter *writer);
/* Commits if `complete`, and otherwise leaves the file as it was and returns false. Frees `writer`. */
bool table_end(TableWriter *writer, bool complete, Error *err);
