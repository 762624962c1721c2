#include "data/dictionary/database.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BUSY_MILLISECONDS = 5000 };

bool database_fail(sqlite3 *database, Error *err)
{
    if (sqlite3_errcode(database) == SQLITE_NOTADB)
        return fail(err, "not a SQLite database; `ferry dict import` makes one from a list of words");
    return fail(err, "%s", sqlite3_errmsg(database));
}

bool database_check_name(const TableName *name, Error *err)
{
    return sqlite3_stricmp(name->source_language, name->target_language) != 0 ||
           fail_usage(err, "-src_lang and -tgt_lang are both %s; they name two columns", name->source_language);
}

bool database_has_journal(const char *path)
{
    return path_exists_with(path, "-wal") || path_exists_with(path, "-journal");
}

/* A file with no journal beside it is complete. Calling it immutable keeps SQLite from taking locks, which mounted
 * drives lack, and from creating the -wal and -shm files that even a reader would leave behind. */
static void append_uri(Buffer *uri, const char *absolute_path, bool writable)
{
    buffer_append(uri, span_of("file://"));
    for (const char *c = absolute_path; *c; c++) {
        if (strchr("%?#", *c))
            buffer_printf(uri, "%%%02X", *c);
        else
            buffer_append_byte(uri, *c);
    }
    if (!writable && !database_has_journal(absolute_path))
        buffer_append(uri, span_of("?immutable=1"));
}

static bool check_version(sqlite3 *database, Error *err)
{
    static const char query[] = "SELECT * FROM pragma_application_id, pragma_user_version";
    sqlite3_stmt *row = NULL;
    bool ok = (sqlite3_prepare_v2(database, query, -1, &row, NULL) == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW) ||
              database_fail(database, err);
    if (ok && sqlite3_column_int(row, 0) == DICTIONARY_APPLICATION_ID &&
        sqlite3_column_int(row, 1) > DICTIONARY_VERSION)
        ok = fail(err, "is a dictionary of version %d, and this ferry reads up to %d; use a newer ferry",
                  sqlite3_column_int(row, 1), DICTIONARY_VERSION);
    sqlite3_finalize(row);
    return ok;
}

bool database_open(const char *path, bool writable, sqlite3 **database, Error *err)
{
    AUTO_FREE char *absolute_path = realpath(path, NULL);
    if (!absolute_path)
        return fail_errno(err, "cannot open");
    AUTO(buffer_free) Buffer uri = {0};
    append_uri(&uri, absolute_path, writable);
    const int access = writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    int status = sqlite3_open_v2(uri.data, database, access | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    if (status != SQLITE_OK)
        return database_fail(*database, err);
    sqlite3_busy_timeout(*database, BUSY_MILLISECONDS);
    return check_version(*database, err);
}

static Span column_span(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? (Span){text, (size_t)sqlite3_column_bytes(row, column)} : span_of("");
}

static void append_item(Buffer *list, const char *item)
{
    buffer_printf(list, "%s%s", list->size ? ", " : "", item);
}

/* Appends the names of the table's columns, and tells whether one is `wanted`, but for ASCII case as in SQLite. A table
 * that cannot be read, such as a view of a dropped one, has none. */
static bool list_columns(sqlite3 *database, const char *table, const char *wanted, Buffer *names)
{
    sqlite3_stmt *columns = NULL;
    bool found = false;
    if (sqlite3_prepare_v2(database, "SELECT name FROM pragma_table_xinfo(?)", -1, &columns, NULL) == SQLITE_OK &&
        sqlite3_bind_text(columns, 1, table, -1, SQLITE_STATIC) == SQLITE_OK) {
        while (sqlite3_step(columns) == SQLITE_ROW) {
            found |= sqlite3_stricmp(column_span(columns, 0).data, wanted) == 0;
            append_item(names, column_span(columns, 0).data);
        }
    }
    sqlite3_finalize(columns);
    return found;
}

bool database_has_column(sqlite3 *database, const char *table, const char *column)
{
    AUTO(buffer_free) Buffer names = {0};
    return list_columns(database, table, column, &names);
}

typedef struct Search {
    const TableName *name;
    Buffer *fitting; /* the names of the tables that fit */
    int fitting_count;
    Buffer seen; /* every table with its columns, for when none does */
} Search;

static void consider_table(Search *search, sqlite3 *database, const char *table)
{
    const TableName *name = search->name;
    AUTO(buffer_free) Buffer columns = {0};
    if (list_columns(database, table, name->source_language, &columns) &&
        database_has_column(database, table, name->target_language) &&
        (!name->table || sqlite3_stricmp(table, name->table) == 0)) {
        append_item(search->fitting, table);
        search->fitting_count++;
    }
    append_item(&search->seen, table);
    buffer_printf(&search->seen, " (%s)", buffer_span(&columns).data);
}

bool database_find_table(sqlite3 *database, const TableName *name, bool needed, Buffer *table, Error *err)
{
    static const char query[] = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name";
    sqlite3_stmt *tables = NULL;
    if (sqlite3_prepare_v2(database, query, -1, &tables, NULL) != SQLITE_OK)
        return database_fail(database, err);
    Search search = {name, table};
    while (sqlite3_step(tables) == SQLITE_ROW)
        consider_table(&search, database, column_span(tables, 0).data);
    bool ok = sqlite3_finalize(tables) == SQLITE_OK || database_fail(database, err);
    if (ok && search.fitting_count > 1)
        ok = fail(err, "several tables have the columns %s and %s; choose one with -table: %s", name->source_language,
                  name->target_language, table->data);
    if (ok && search.fitting_count == 0 && needed)
        ok = fail(err, "no table %s%shas the columns %s and %s; there is %s", name->table ? name->table : "",
                  name->table ? " " : "", name->source_language, name->target_language,
                  search.seen.size ? search.seen.data : "no table at all");
    buffer_free(&search.seen);
    return ok;
}

static bool visit_row(sqlite3_stmt *row, EntrySink sink, Error *err)
{
    const Span source = column_span(row, 0), target = column_span(row, 1);
    if (text_valid_prefix(source) < source.size || text_valid_prefix(target) < target.size)
        return fail(err, "invalid UTF-8; convert the text to UTF-8 and import it again");
    return entry_put(sink, source, target, err);
}

bool database_read_rows(sqlite3 *database, const TableName *name, const char *table, EntrySink sink, Error *err)
{
    /* %w quotes a name. A covering index would give the rows in another order, and so another first sense. */
    char *query = sqlite3_mprintf("SELECT \"%w\", \"%w\" FROM \"%w\" NOT INDEXED", name->source_language,
                                  name->target_language, table);
    if (!query)
        return fail(err, "out of memory");
    sqlite3_stmt *rows = NULL;
    bool ok = sqlite3_prepare_v2(database, query, -1, &rows, NULL) == SQLITE_OK || database_fail(database, err);
    sqlite3_free(query);
    for (int64_t number = 1; ok && sqlite3_step(rows) == SQLITE_ROW; number++)
        ok = visit_row(rows, sink, err) || fail_within(err, "row %" PRId64 " of table %s", number, table);
    if (sqlite3_finalize(rows) != SQLITE_OK && ok)
        return database_fail(database, err);
    return ok;
}
