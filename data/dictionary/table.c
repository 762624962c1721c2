#include "data/dictionary/table.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "core/io/mount.h"
#include "data/dictionary/database.h"
#include "data/dictionary/spelling.h"
#include "tokenizers/vocab.h"

#include <stdarg.h>
#include <stdlib.h>

#define DEFAULT_TABLE "words"

/* SQLite says "unable to open" whatever the cause. */
static bool check_readable(const char *path, Error *err)
{
    InputFile file;
    if (!input_open(&file, path, err))
        return false;
    input_close(&file);
    return true;
}

bool table_read(const TableName *name, EntrySink sink, Error *err)
{
    if (!database_check_name(name, err) || !check_readable(name->path, err))
        return false;
    sqlite3 *database = NULL;
    AUTO(buffer_free) Buffer table = {0};
    const bool ok = database_open(name->path, false, &database, err) &&
                    database_find_table(database, name, true, &table, err) &&
                    database_read_rows(database, name, table.data, sink, err);
    sqlite3_close(database);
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

static bool copy_to_memory(TableWriter *writer, Error *err)
{
    if (database_has_journal(writer->path))
        return fail(err, "a -wal or -journal file lies beside it; close the program that has it open");
    sqlite3 *file = NULL;
    bool ok = database_open(writer->path, false, &file, err);
    if (ok) {
        sqlite3_backup *backup = sqlite3_backup_init(writer->database, "main", file, "main");
        ok = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
        ok = (sqlite3_backup_finish(backup) == SQLITE_OK && ok) || database_fail(writer->database, err);
    }
    sqlite3_close(file);
    return ok;
}

static bool hash_if_present(const char *path, uint64_t *hash, Error *err)
{
    *hash = 0;
    return !path_exists(path) || file_hash(path, hash, err);
}

static bool open_database(TableWriter *writer, bool exists, Error *err)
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
static bool note_row(TableWriter *writer, Span source, Span target)
{
    buffer_truncate(&writer->row, 0);
    buffer_append_sized(&writer->row, source);
    buffer_append(&writer->row, target);
    const int32_t next = vocab_size(writer->rows);
    return vocab_add(writer->rows, buffer_span(&writer->row)) == next;
}

static bool note_old_row(void *context, Span source, Span target, Error *err)
{
    (void)err;
    note_row(context, span_trimmed(source), span_trimmed(target));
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
           database_read_rows(database, name, table, (EntrySink){note_old_row, writer}, err) &&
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
        ((open_database(writer, exists, err) && prepare_table(writer, name, err)) ||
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
    if (!note_row(writer, source, target)) {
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
