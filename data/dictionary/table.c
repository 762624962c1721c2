#include "data/dictionary/table.h"

#include "core/memory.h"
#include "data/file.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>

enum { BUSY_MILLISECONDS = 5000 };

static bool fail_sqlite(sqlite3 *database, Error *err)
{
    if (sqlite3_errcode(database) == SQLITE_NOTADB)
        return fail(err, "not a SQLite database");
    return fail(err, "%s", sqlite3_errmsg(database));
}

static bool has_sibling(const char *path, const char *suffix)
{
    char *sibling = mem_format("%s%s", path, suffix);
    bool exists = path_exists(sibling);
    free(sibling);
    return exists;
}

/* A file with no journal beside it is complete. Calling it immutable keeps SQLite from taking locks, which mounted
 * drives lack, and from creating the -wal and -shm files that even a reader would leave behind. */
static void append_uri(Buffer *uri, const char *absolute_path)
{
    buffer_append(uri, span_of("file://"));
    for (const char *c = absolute_path; *c; c++) {
        if (strchr("%?#", *c))
            buffer_printf(uri, "%%%02X", *c);
        else
            buffer_append_byte(uri, *c);
    }
    if (!has_sibling(absolute_path, "-wal") && !has_sibling(absolute_path, "-journal"))
        buffer_append(uri, span_of("?immutable=1"));
}

static bool open_database(const char *path, sqlite3 **database, Error *err)
{
    char *absolute_path = realpath(path, NULL);
    if (!absolute_path)
        return fail_errno(err, "cannot open");
    Buffer uri = {0};
    append_uri(&uri, absolute_path);
    int status = sqlite3_open_v2(uri.data, database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    buffer_free(&uri);
    free(absolute_path);
    if (status != SQLITE_OK)
        return fail_sqlite(*database, err);
    sqlite3_busy_timeout(*database, BUSY_MILLISECONDS);
    return true;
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

/* Names are compared as SQLite compares them, without regard to ASCII case. */
typedef struct Search {
    const DictionaryOptions *options;
    Buffer fitting; /* the names of the tables that fit */
    int fitting_count;
    Buffer seen; /* every table with its columns, for when none does */
} Search;

/* A table that cannot be read, such as a view of a dropped one, has no columns and so does not fit. */
static void consider_table(Search *search, sqlite3 *database, const char *name)
{
    const DictionaryOptions *options = search->options;
    sqlite3_stmt *columns = NULL;
    Buffer names = {0};
    bool has_source = false, has_target = false;
    if (sqlite3_prepare_v2(database, "SELECT name FROM pragma_table_xinfo(?)", -1, &columns, NULL) == SQLITE_OK &&
        sqlite3_bind_text(columns, 1, name, -1, SQLITE_STATIC) == SQLITE_OK) {
        while (sqlite3_step(columns) == SQLITE_ROW) {
            const char *column = column_span(columns, 0).data;
            has_source |= sqlite3_stricmp(column, options->source_language) == 0;
            has_target |= sqlite3_stricmp(column, options->target_language) == 0;
            append_item(&names, column);
        }
    }
    sqlite3_finalize(columns);
    append_item(&search->seen, name);
    buffer_printf(&search->seen, " (%s)", buffer_span(&names).data);
    buffer_free(&names);
    if (has_source && has_target && (!options->table || sqlite3_stricmp(name, options->table) == 0)) {
        append_item(&search->fitting, name);
        search->fitting_count++;
    }
}

static bool find_table(Search *search, sqlite3 *database, Error *err)
{
    static const char query[] = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name";
    sqlite3_stmt *tables = NULL;
    if (sqlite3_prepare_v2(database, query, -1, &tables, NULL) != SQLITE_OK)
        return fail_sqlite(database, err);
    while (sqlite3_step(tables) == SQLITE_ROW)
        consider_table(search, database, column_span(tables, 0).data);
    if (sqlite3_finalize(tables) != SQLITE_OK)
        return fail_sqlite(database, err);

    const DictionaryOptions *options = search->options;
    if (search->fitting_count > 1)
        return fail(err, "several tables have the columns %s and %s; choose one with -table: %s",
                    options->source_language, options->target_language, search->fitting.data);
    if (search->fitting_count == 0)
        return fail(err, "no table %s%shas the columns %s and %s; there is %s", options->table ? options->table : "",
                    options->table ? " " : "", options->source_language, options->target_language,
                    search->seen.size ? search->seen.data : "no table at all");
    return true;
}

static bool read_rows(sqlite3 *database, const char *table, const DictionaryOptions *options, RowVisitor *visit,
                      void *context, Error *err)
{
    /* %w quotes a name. A covering index would give the rows in another order, and so another first sense. */
    char *query = sqlite3_mprintf("SELECT \"%w\", \"%w\" FROM \"%w\" NOT INDEXED", options->source_language,
                                  options->target_language, table);
    if (!query)
        return fail(err, "out of memory");
    sqlite3_stmt *rows = NULL;
    bool ok = sqlite3_prepare_v2(database, query, -1, &rows, NULL) == SQLITE_OK || fail_sqlite(database, err);
    sqlite3_free(query);
    for (int64_t number = 1; ok && sqlite3_step(rows) == SQLITE_ROW; number++) {
        ok = visit(context, column_span(rows, 0), column_span(rows, 1), err) ||
             fail_within(err, "row %" PRId64 " of table %s", number, table);
    }
    if (sqlite3_finalize(rows) != SQLITE_OK && ok)
        return fail_sqlite(database, err);
    return ok;
}

bool table_read(const DictionaryOptions *options, RowVisitor *visit, void *context, Error *err)
{
    if (sqlite3_stricmp(options->source_language, options->target_language) == 0)
        return fail_usage(err, "-src_lang and -tgt_lang are both %s; they name two columns", options->source_language);
    /* SQLite says "unable to open" whatever the cause. */
    InputFile file;
    if (!input_open(&file, options->path, err))
        return false;
    input_close(&file);

    sqlite3 *database = NULL;
    Search search = {.options = options};
    bool ok = open_database(options->path, &database, err) && find_table(&search, database, err) &&
              read_rows(database, search.fitting.data, options, visit, context, err);
    sqlite3_close(database);
    buffer_free(&search.fitting);
    buffer_free(&search.seen);
    return ok || fail_within(err, "%s", options->path);
}
