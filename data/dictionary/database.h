/* The SQLite helpers under table.c. The caller adds the file's name to an error. */
#pragma once

#include "data/dictionary/entries.h"

#include <sqlite3.h>

/* In the header of a file that ferry made. Users' own files have neither. */
enum { DICTIONARY_APPLICATION_ID = 0x46727279, DICTIONARY_VERSION = 1 };

bool database_fail(sqlite3 *database, Error *err);
bool database_check_name(const TableName *name, Error *err);
/* Whether a journal or a log lies beside the file, as while another program writes to it. */
bool database_has_journal(const char *path);
/* Close `*database` whatever the outcome. */
bool database_open(const char *path, bool writable, sqlite3 **database, Error *err);

/* Sets `table` to the name of the one that fits. Where none does, that is an error only if `needed`. */
bool database_find_table(sqlite3 *database, const TableName *name, bool needed, Buffer *table, Error *err);
bool database_has_column(sqlite3 *database, const char *table, const char *column);
bool database_read_rows(sqlite3 *database, const TableName *name, const char *table, EntrySink sink, Error *err);
