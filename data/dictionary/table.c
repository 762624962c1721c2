#include "data/dictionary/table.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "core/io/mount.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/text.h"
#include "tokenizers/vocab.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

#define DEFAULT_TABLE "words"

/* In the header of a file that ferry made. Users' own files have neither. */
enum { DICTIONARY_APPLICATION_ID = 0x46727279, DICTIONARY_VERSION = 1 };
enum { BUSY_MILLISECONDS = 5000 };

DEFINE_AUTO_PTR(sqlite3, sqlite3_close)
DEFINE_AUTO_PTR(sqlite3_stmt, sqlite3_finalize)

static bool database_fail(sqlite3 *database, Error *err)
{
    if (sqlite3_errcode(database) == SQLITE_NOTADB)
        return fail(err, "not a SQLite database; `ferry dict import` makes one from a list of words");
    return fail(err, "%s", sqlite3_errmsg(database));
}

/* `format` is SQLite's, in which %w quotes a name. With `statement`, the SQL is prepared rather than run. */
static bool run_sql(sqlite3 *database, sqlite3_stmt **statement, Error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return fail(err, "out of memory");
    const int status = statement ? sqlite3_prepare_v2(database, sql, -1, statement, NULL)
                                 : sqlite3_exec(database, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status == SQLITE_OK || database_fail(database, err);
}

static bool database_check_name(const TableName *name, Error *err)
{
    return sqlite3_stricmp(name->source_language, name->target_language) != 0 ||
           fail_usage(err, "-src_lang and -tgt_lang are both %s; they name two columns", name->source_language);
}

/* Whether a journal or a log lies beside the file, as while another program writes to it. */
static bool database_has_journal(const char *path)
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
    AUTO_PTR(sqlite3_finalize) sqlite3_stmt *row = NULL;
    if (!run_sql(database, &row, err, "SELECT * FROM pragma_application_id, pragma_user_version"))
        return false;
    if (sqlite3_step(row) != SQLITE_ROW)
        return database_fail(database, err);
    const int version = sqlite3_column_int(row, 1);
    return sqlite3_column_int(row, 0) != DICTIONARY_APPLICATION_ID || version <= DICTIONARY_VERSION ||
           fail(err, "is a dictionary of version %d, and this ferry reads up to %d; use a newer ferry", version,
                DICTIONARY_VERSION);
}

/* Close `*database` whatever the outcome. */
static bool database_open(const char *path, bool writable, sqlite3 **database, Error *err)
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
    AUTO_PTR(sqlite3_finalize) sqlite3_stmt *columns = NULL;
    bool found = false;
    if (sqlite3_prepare_v2(database, "SELECT name FROM pragma_table_xinfo(?)", -1, &columns, NULL) == SQLITE_OK &&
        sqlite3_bind_text(columns, 1, table, -1, SQLITE_STATIC) == SQLITE_OK) {
        while (sqlite3_step(columns) == SQLITE_ROW) {
            found |= sqlite3_stricmp(column_span(columns, 0).data, wanted) == 0;
            append_item(names, column_span(columns, 0).data);
        }
    }
    return found;
}

static bool database_has_column(sqlite3 *database, const char *table, const char *column)
{
    AUTO(buffer_free) Buffer names = {0};
    return list_columns(database, table, column, &names);
}

/* Sets `table` to the name of the one that has both columns. Where none does, that is an error only if `needed`. */
static bool database_find_table(sqlite3 *database, const TableName *name, bool needed, Buffer *table, Error *err)
{
    sqlite3_stmt *tables = NULL;
    if (!run_sql(database, &tables, err,
                 "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"))
        return false;
    AUTO(buffer_free) Buffer seen = {0}; /* every table with its columns */
    int matches = 0;
    while (sqlite3_step(tables) == SQLITE_ROW) {
        const char *candidate = column_span(tables, 0).data;
        AUTO(buffer_free) Buffer columns = {0};
        if (list_columns(database, candidate, name->source_language, &columns) &&
            database_has_column(database, candidate, name->target_language) &&
            (!name->table || sqlite3_stricmp(candidate, name->table) == 0)) {
            append_item(table, candidate);
            matches++;
        }
        append_item(&seen, candidate);
        buffer_printf(&seen, " (%s)", buffer_span(&columns).data);
    }
    if (sqlite3_finalize(tables) != SQLITE_OK)
        return database_fail(database, err);
    if (matches > 1)
        return fail(err, "several tables have the columns %s and %s; choose one with -table: %s", name->source_language,
                    name->target_language, table->data);
    return matches || !needed ||
           fail(err, "no table %s%shas the columns %s and %s; there is %s", name->table ? name->table : "",
                name->table ? " " : "", name->source_language, name->target_language,
                seen.size ? seen.data : "no table at all");
}

static bool visit_row(sqlite3_stmt *row, EntrySink sink, Error *err)
{
    const Span source = column_span(row, 0), target = column_span(row, 1);
    if (text_valid_prefix(source) < source.size || text_valid_prefix(target) < target.size)
        return fail(err, "invalid UTF-8; convert the text to UTF-8 and import it again");
    return entry_put(sink, source, target, err);
}

static bool database_read_rows(sqlite3 *database, const TableName *name, const char *table, EntrySink sink, Error *err)
{
    /* A covering index would give the rows in another order, and so another first sense. */
    AUTO_PTR(sqlite3_finalize) sqlite3_stmt *rows = NULL;
    if (!run_sql(database, &rows, err, "SELECT \"%w\", \"%w\" FROM \"%w\" NOT INDEXED", name->source_language,
                 name->target_language, table))
        return false;
    for (int64_t number = 1; sqlite3_step(rows) == SQLITE_ROW; number++)
        if (!visit_row(rows, sink, err))
            return fail_within(err, "row %" PRId64 " of table %s", number, table);
    return sqlite3_reset(rows) == SQLITE_OK || database_fail(database, err);
}

/* SQLite says "unable to open" whatever the cause. */
static bool check_readable(const char *path, Error *err)
{
    AUTO(input_close) InputFile file = {0};
    return input_open(&file, path, err);
}

bool table_is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    struct stat info;
    AUTO(input_close) InputFile file = {0};
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && input_open(&file, path, &(Error){0}) &&
           input_read(&file, 0, start, sizeof start, &(Error){0}) && memcmp(start, magic, sizeof magic) == 0;
}

bool table_read(const TableName *name, EntrySink sink, Error *err)
{
    if (!database_check_name(name, err) || !check_readable(name->path, err))
        return false;
    AUTO_PTR(sqlite3_close) sqlite3 *database = NULL;
    AUTO(buffer_free) Buffer table = {0};
    const bool ok = database_open(name->path, false, &database, err) &&
                    database_find_table(database, name, true, &table, err) &&
                    database_read_rows(database, name, table.data, sink, err);
    return ok || fail_within(err, "%s", name->path);
}

/* An existing file on a disk is changed in place, under SQLite's locks. Any other is built in memory and then written
 * once, front to back, which needs no locks and no journal. */
struct TableWriter {
    const char *path;
    bool in_place;
    uint64_t old_hash; /* of the file that is to be replaced; 0 if there is none */
    sqlite3 *database;
    sqlite3_stmt *insert;
    Vocab *rows;
    Buffer row;
    TableCounts counts;
};

static bool copy_to_memory(TableWriter *writer, Error *err)
{
    if (database_has_journal(writer->path))
        return fail(err, "a -wal or -journal file lies beside it; close the program that has it open");
    AUTO_PTR(sqlite3_close) sqlite3 *file = NULL;
    if (!database_open(writer->path, false, &file, err))
        return false;
    sqlite3_backup *backup = sqlite3_backup_init(writer->database, "main", file, "main");
    const bool copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
    return (sqlite3_backup_finish(backup) == SQLITE_OK && copied) || database_fail(writer->database, err);
}

static bool hash_if_present(const char *path, uint64_t *hash, Error *err)
{
    *hash = 0;
    return !path_exists(path) || file_hash(path, hash, err);
}

static bool open_for_writing(TableWriter *writer, bool exists, Error *err)
{
    if (writer->in_place)
        return database_open(writer->path, true, &writer->database, err);
    if (sqlite3_open(":memory:", &writer->database) != SQLITE_OK)
        return database_fail(writer->database, err);
    return exists ? copy_to_memory(writer, err)
                  : run_sql(writer->database, NULL, err, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                            DICTIONARY_APPLICATION_ID, DICTIONARY_VERSION);
}

/* Whether the row is new. */
static bool remember_row(TableWriter *writer, Span source, Span target)
{
    buffer_truncate(&writer->row, 0);
    buffer_append_sized(&writer->row, source);
    buffer_append(&writer->row, target);
    const int32_t next = vocab_size(writer->rows);
    return vocab_add(writer->rows, buffer_span(&writer->row)) == next;
}

static bool remember_old_row(void *context, Span source, Span target, Error *err)
{
    (void)err;
    remember_row(context, span_trimmed(source), span_trimmed(target));
    return true;
}

static bool make_table(sqlite3 *database, const TableName *name, const char *table, Error *err)
{
    const char *const columns[] = {name->source_language, name->target_language};
    bool ok = run_sql(database, NULL, err, "CREATE TABLE IF NOT EXISTS \"%w\" (\"%w\" TEXT, \"%w\" TEXT)", table,
                      columns[0], columns[1]);
    for (size_t i = 0; ok && i < COUNT_OF(columns); i++)
        ok = database_has_column(database, table, columns[i]) ||
             run_sql(database, NULL, err, "ALTER TABLE \"%w\" ADD COLUMN \"%w\" TEXT", table, columns[i]);
    return ok;
}

static bool prepare_table(TableWriter *writer, const TableName *name, Error *err)
{
    sqlite3 *database = writer->database;
    AUTO(buffer_free) Buffer found = {0};
    bool ok =
        run_sql(database, NULL, err, "BEGIN IMMEDIATE") && database_find_table(database, name, false, &found, err);
    const char *table = found.size ? found.data : name->table ? name->table : DEFAULT_TABLE;
    return ok && (found.size || make_table(database, name, table, err)) &&
           database_read_rows(database, name, table, (EntrySink){remember_old_row, writer}, err) &&
           run_sql(database, &writer->insert, err, "INSERT INTO \"%w\" (\"%w\", \"%w\") VALUES (?, ?)", table,
                   name->source_language, name->target_language);
}

TableWriter *table_begin(const TableName *name, Error *err)
{
    if (output_is_direct(name->path)) {
        error_set(err, ERROR_USAGE, "-dict must be a file, not a pipe or a device");
        return NULL;
    }
    const bool exists = path_exists(name->path);
    if (!database_check_name(name, err) || (exists && !check_readable(name->path, err)) ||
        !path_check_writable(name->path, err))
        return NULL;
    TableWriter *writer = mem_alloc(1, sizeof *writer);
    *writer = (TableWriter){name->path, exists && storage_kind(name->path) == STORAGE_DISK, .rows = vocab_create()};
    if ((!exists || writer->in_place || hash_if_present(name->path, &writer->old_hash, err)) &&
        ((open_for_writing(writer, exists, err) && prepare_table(writer, name, err)) ||
         fail_within(err, "%s", name->path)))
        return writer;
    table_end(writer, false, err);
    return NULL;
}

static bool add_row(void *context, Span source, Span target, Error *err)
{
    TableWriter *writer = context;
    source = span_trimmed(source);
    target = span_trimmed(target);
    if (!source.size || !target.size) {
        writer->counts.incomplete++;
        return true;
    }
    if (!remember_row(writer, source, target)) {
        writer->counts.present++;
        return true;
    }
    sqlite3_stmt *insert = writer->insert;
    const bool ok = sqlite3_bind_text64(insert, 1, source.data, source.size, SQLITE_STATIC, SQLITE_UTF8) == SQLITE_OK &&
                    sqlite3_bind_text64(insert, 2, target.data, target.size, SQLITE_STATIC, SQLITE_UTF8) == SQLITE_OK &&
                    sqlite3_step(insert) == SQLITE_DONE;
    if (sqlite3_reset(insert) != SQLITE_OK || !ok)
        return fail(err, "cannot add '%.*s' to %s: %s", SPAN_ARGS(source), writer->path,
                    sqlite3_errmsg(writer->database));
    writer->counts.added++;
    return true;
}

EntrySink table_sink(TableWriter *writer)
{
    return (EntrySink){add_row, writer};
}

TableCounts table_counts(const TableWriter *writer)
{
    return writer->counts;
}

/* No lock keeps other programs from a file that is built in memory, and replacing it would lose what they wrote. */
static bool check_unchanged(const TableWriter *writer, Error *err)
{
    uint64_t hash;
    return hash_if_present(writer->path, &hash, err) &&
           ((hash == writer->old_hash && !(path_exists(writer->path) && database_has_journal(writer->path))) ||
            fail(err, "%s: another program wrote to it meanwhile, so nothing was added; run the command again",
                 writer->path));
}

static bool publish(const TableWriter *writer, Error *err)
{
    sqlite3_int64 size;
    unsigned char *bytes = sqlite3_serialize(writer->database, "main", &size, 0);
    if (!bytes)
        return fail(err, "%s: too large to build in memory; import into a copy on a disk", writer->path);
    OutputFile *file = output_open(writer->path, err);
    const bool ok = output_end(file,
                               file && output_write(file, (Span){(const char *)bytes, size}, err) &&
                                   output_seal(file, err) && check_unchanged(writer, err),
                               err);
    sqlite3_free(bytes);
    return ok;
}

bool table_end(TableWriter *writer, bool complete, Error *err)
{
    sqlite3_finalize(writer->insert);
    const bool ok = complete &&
                    (run_sql(writer->database, NULL, err, "COMMIT") || fail_within(err, "%s", writer->path)) &&
                    (writer->in_place || publish(writer, err));
    sqlite3_close(writer->database); /* rolls back what is not committed */
    vocab_free(writer->rows);
    buffer_free(&writer->row);
    free(writer);
    return ok;
}
