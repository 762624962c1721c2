#include "data/dictionary/import.h"

#include "core/base/memory.h"
#include "core/io/file.h"
#include "core/io/stream.h"
#include "data/dictionary/dictd.h"
#include "data/dictionary/spelling.h"
#include "data/text/languages.h"

#include <sys/stat.h>

enum { MAX_FILE_BYTES = 1 << 30 };

static bool check_size(const char *path, uint64_t size, Error *err)
{
    return size <= MAX_FILE_BYTES || fail(err, "%s: larger than the limit of 1 GiB; import it in parts", path);
}

/* Refuses a large file without reading it. The reader reports other errors. */
static bool check_stored_size(const char *path, Error *err)
{
    struct stat info;
    return stat(path, &info) != 0 || check_size(path, info.st_size, err);
}

static bool read_decompressed(const char *path, Buffer *bytes, Error *err)
{
    Stream *stream = check_stored_size(path, err) ? stream_open(path, err) : NULL;
    bool ok = stream != NULL;
    while (ok && !stream_ended(stream))
        ok = stream_read(stream, bytes, err) && check_size(path, bytes->size, err);
    stream_close(stream);
    return ok;
}

static bool put_reversed(void *context, Span source, Span target, Error *err)
{
    return entry_put(*(const EntrySink *)context, target, source, err);
}

/* FreeDict's names, such as freedict-eng-deu, say which language the headwords are in. */
static bool is_reversed(Span stem, const TableName *name, bool *reversed, Error *err)
{
    *reversed = false;
    if (stem.size < strlen("eng-deu") || stem.data[stem.size - 4] != '-')
        return true;
    const Span from = {stem.data + stem.size - 7, 3}, to = span_after(stem, stem.size - 3);
    const Span source = span_of(name->source_language), target = span_of(name->target_language);
    *reversed = language_same(from, target) || language_same(to, source);
    const Span headwords = *reversed ? target : source, senses = *reversed ? source : target;
    if ((language_is_common(from) && language_is_common(headwords) && !language_same(from, headwords)) ||
        (language_is_common(to) && language_is_common(senses) && !language_same(to, senses)))
        return fail(err, "%.*s: by its name, it has the languages %.*s and %.*s, not %s and %s", SPAN_ARGS(stem),
                    SPAN_ARGS(from), SPAN_ARGS(to), name->source_language, name->target_language);
    return true;
}

static bool import_dictd(Span stem, const TableName *name, EntrySink sink, Error *err)
{
    AUTO_FREE char *index_path = mem_format("%.*s.index", SPAN_ARGS(stem));
    AUTO_FREE char *compressed_path = mem_format("%.*s.dict.dz", SPAN_ARGS(stem)),
                   *plain_path = mem_format("%.*s.dict", SPAN_ARGS(stem));
    const char *articles_path = !path_exists(compressed_path) && path_exists(plain_path) ? plain_path : compressed_path;
    AUTO(buffer_free) Buffer index = {0}, articles = {0};
    bool reversed;
    return is_reversed(stem, name, &reversed, err) && read_decompressed(index_path, &index, err) &&
           read_decompressed(articles_path, &articles, err) &&
           (dictd_parse(buffer_span(&index), buffer_span(&articles), reversed ? (EntrySink){put_reversed, &sink} : sink,
                        err) ||
            fail_within(err, "%s", index_path));
}

/* Refuses the binary formats that users are likely to try. */
static bool check_kind(Span path, Error *err)
{
    static const char *const workbooks[] = {".xlsx", ".xls", ".ods"}, *const databases[] = {".db", ".sqlite",
                                                                                            ".sqlite3"};
    for (size_t i = 0; i < COUNT_OF(workbooks); i++)
        if (span_ends_with(path, workbooks[i]))
            return fail(err, "%s: is a workbook; save the sheet as CSV, and import that", path.data);
    for (size_t i = 0; i < COUNT_OF(databases); i++)
        if (span_ends_with(path, databases[i]))
            return fail(err, "%s: is a database; -dict opens it as it is, and `ferry dict export` lists it", path.data);
    return true;
}

bool import_file(const char *path, const ImportOptions *options, const TableName *name, EntrySink sink, Error *err)
{
    static const char *const dictd_endings[] = {".index", ".dict.dz", ".dict"};
    const Span whole = span_of(path);
    for (size_t i = 0; i < COUNT_OF(dictd_endings); i++)
        if (span_ends_with(whole, dictd_endings[i]))
            return import_dictd((Span){path, whole.size - strlen(dictd_endings[i])}, name, sink, err);

    CsvLayout layout = {options->delimiter, {options->columns[SOURCE], options->columns[TARGET]}};
    if (!options->columns[SOURCE])
        layout = (CsvLayout){options->delimiter, {name->source_language, name->target_language}, true};
    AUTO(buffer_free) Buffer text = {0};
    return check_kind(whole, err) && check_stored_size(path, err) &&
           lines_read_whole(path, &options->reading, MAX_FILE_BYTES, &text, err) &&
           (csv_import(buffer_span(&text), &layout, sink, err) ||
            fail_within(err, "%s", strcmp(path, "-") == 0 ? "standard input" : path));
}
