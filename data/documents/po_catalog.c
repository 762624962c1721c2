#include "data/documents/po_catalog.h"

#include "core/base/span.h"
#include "core/base/words.h"
#include "data/documents/library.h"

#include <gettext-po.h>
#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(F)                                                                                                   \
    F(po_file_create) F(po_file_read_v3) F(po_file_free) F(po_header_field) F(po_header_set_field)                     \
    F(po_message_iterator) F(po_message_iterator_free) F(po_next_message) F(po_message_insert) F(po_message_create)    \
    F(po_message_msgctxt) F(po_message_msgid) F(po_message_msgid_plural) F(po_message_msgstr)                          \
    F(po_message_msgstr_plural) F(po_message_set_msgid) F(po_message_set_msgstr) F(po_message_set_msgstr_plural)       \
    F(po_message_is_obsolete) F(po_message_is_fuzzy) F(po_message_set_fuzzy) F(po_message_is_format)                   \
    F(po_message_check_all) F(po_message_set_msgctxt)
/* clang-format on */
DEFINE_LIBRARY(po, SONAME_GETTEXTPO, FUNCTIONS)

enum { MAX_PLURAL_FORMS_BYTES = 1000 };

/* The library's parser has global state, and its handlers take no context. So one call runs at a time. */
static struct {
    pthread_mutex_t mutex;
    Error *err; /* gets the first error */
    bool failed;
    jmp_buf fatal;
} call = {PTHREAD_MUTEX_INITIALIZER};

#if defined(__SANITIZE_ADDRESS__) || defined(__clang__)
/* For ASan: libgettextpo never frees a file's name, or what it was reading at a syntax error. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libgettextpo";
}

__attribute__((visibility("default"))) const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

static void on_problem(int severity, po_message_t message, const char *name, size_t line, size_t column,
                       int is_multiline, const char *text)
{
    (void)message, (void)column, (void)is_multiline;
    if (severity != PO_SEVERITY_WARNING && !call.failed) {
        call.failed = true;
        error_set(call.err, ERROR_FAILED, "%s", text);
        if (name && line != SIZE_MAX)
            error_prefix(call.err, "line %zu", line);
    }
    if (severity == PO_SEVERITY_FATAL_ERROR) /* a handler must not return from this */
        longjmp(call.fatal, 1);
}

static void on_conflict(int severity, po_message_t message, const char *name, size_t line, size_t column,
                        int is_multiline, const char *text, po_message_t other, const char *other_name,
                        size_t other_line, size_t other_column, int other_is_multiline, const char *other_text)
{
    (void)other, (void)other_name, (void)other_line, (void)other_column, (void)other_is_multiline, (void)other_text;
    on_problem(severity, message, name, line, column, is_multiline, text);
}

static const struct po_xerror_handler handler = {on_problem, on_conflict};

/* Reads `path` into `*file` or, without a path, checks `message` against the header of that file. */
static bool call_library(po_file_t *file, const char *path, po_message_t message, Error *err)
{
    pthread_mutex_lock(&call.mutex);
    call.err = err;
    call.failed = false;
    if (setjmp(call.fatal) == 0) {
        if (path) {
            *file = po.po_file_read_v3(path, &handler);
        } else {
            po_message_iterator_t iterator = po.po_message_iterator(*file, NULL);
            po.po_message_check_all(message ? message : po.po_next_message(iterator), iterator, &handler);
            po.po_message_iterator_free(iterator);
        }
    }
    const bool ok = !call.failed && (*file || fail_errno(err, "cannot read %s", path));
    pthread_mutex_unlock(&call.mutex);
    return ok;
}

/* The value in the header's Content-Type, or an empty range. */
static ByteRange find_charset(Span text)
{
    Span rest = text;
    span_cut(&rest, "Content-Type:");
    Span line = span_cut(&rest, "\n");
    span_cut(&line, "charset=");
    size_t size = 0;
    while (size < line.size && !strchr("\\\" \r;", line.data[size]))
        size++;
    return (ByteRange){line.data - text.data, line.data - text.data + size};
}

/* The library reads only files, and must be told that the text is now UTF-8. */
static bool parse(PoCatalog *catalog, Error *err)
{
    AUTO(buffer_free) Buffer text = {0};
    Splice splice = {catalog->file.text, &text};
    const ByteRange charset = find_charset(splice.input);
    catalog->says_utf8 = words_contain("UTF-8 utf-8", span_range(splice.input, charset));
    if (charset.start < charset.end && !catalog->says_utf8)
        buffer_append(splice_replace(&splice, charset), span_of("UTF-8"));
    splice_finish(&splice);
    for (size_t i = 0; i < text.size; i++) /* it would take a carriage return for a part of a flag */
        if (text.data[i] == '\r')
            text.data[i] = text.data[i + 1] == '\n' ? ' ' : '\n';
    const int descriptor = memfd_create("catalog", MFD_CLOEXEC);
    AUTO_FREE char *path = mem_format("/proc/self/fd/%d", descriptor);
    const bool ok = descriptor >= 0 && write(descriptor, text.data, text.size) == (ssize_t)text.size
                        ? call_library(&catalog->parsed, path, NULL, err)
                        : fail_errno(err, "cannot copy the file in memory");
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

/* The library does not say where an entry lies. But it has checked the syntax, and gives the entries in order. */
static void locate_entries(PoCatalog *catalog)
{
    const Span text = catalog->file.text;
    PoEntry next = {0};
    RESERVE(catalog->entries, catalog->capacity, 1); /* so that it is never NULL */
    bool has_place = false, in_translations = false;
    for (size_t at = 0, end; at < text.size; at = end + (strncmp(text.data + end, "\r\n", 2) == 0 ? 2 : 1)) {
        end = at + strcspn(text.data + at, "\r\n");
        next.line++;
        const Span line = span_trimmed(span_range(text, (ByteRange){at, end}));
        const size_t start = line.data - text.data;
        const bool is_id = span_starts_with(line, "msgid") && !span_starts_with(line, "msgid_plural");
        in_translations = span_starts_with(line, "msgstr") || (in_translations && (!line.size || line.data[0] == '"'));
        if (in_translations && line.size && catalog->count) {
            ByteRange *range = &catalog->entries[catalog->count - 1].translations;
            *range = (ByteRange){range->end ? range->start : start, start + line.size};
        } else if (span_starts_with(line, "#~")) {
            has_place = next.has_flags = false;
        } else if (span_starts_with(line, "#,")) {
            next.flags = (ByteRange){start + strlen("#,"), start + line.size};
            has_place = next.has_flags = true;
        } else if (!has_place && (is_id || span_starts_with(line, "#|") || span_starts_with(line, "msgctxt"))) {
            next.flags = (ByteRange){at, at};
            has_place = true;
        }
        if (is_id) {
            RESERVE(catalog->entries, catalog->capacity, catalog->count + 1);
            catalog->entries[catalog->count++] = next;
            has_place = next.has_flags = false;
        }
    }
}

static bool match_entries(PoCatalog *catalog, Error *err)
{
    po_message_iterator_t iterator = po.po_message_iterator(catalog->parsed, NULL);
    size_t count = 0, at = 0;
    bool ok = true;
    for (po_message_t message; ok && (message = po.po_next_message(iterator));) {
        if (po.po_message_is_obsolete(message))
            continue;
        PoEntry *entry = count < catalog->count ? &catalog->entries[count++] : NULL;
        ok = entry && at <= entry->flags.start && entry->flags.end < entry->translations.start;
        if (!ok)
            break;
        at = entry->translations.end;
        entry->message = message;
        entry->id = po.po_message_msgid(message);
        entry->plural = po.po_message_msgid_plural(message);
        entry->is_fuzzy = po.po_message_is_fuzzy(message);
        if (!entry->id[0] && !po.po_message_msgctxt(message))
            catalog->header = entry;
    }
    po.po_message_iterator_free(iterator);
    return (ok && count == catalog->count) || fail(err, "has several domains, or keywords that do not begin their "
                                                        "lines; tidy it with `msgcat`, and keep one domain");
}

bool po_catalog_read(PoCatalog *catalog, Span bytes, const char *encoding, Error *err)
{
    *catalog = (PoCatalog){0};
    AUTO_FREE char *charset = mem_format("%.*s", SPAN_ARGS(span_range(bytes, find_charset(bytes))));
    if (charset[0] && strcmp(charset, "CHARSET") != 0 && strncasecmp(charset, "utf", 3) != 0)
        encoding = charset;
    if (!po_load(err) || !text_file_decode(&catalog->file, bytes, encoding, err) || !parse(catalog, err))
        return false;
    locate_entries(catalog);
    return match_entries(catalog, err);
}

void po_catalog_free(PoCatalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) /* po_file_free forgets the contexts */
        if (catalog->entries[i].message)
            po.po_message_set_msgctxt(catalog->entries[i].message, NULL);
    if (catalog->parsed)
        po.po_file_free(catalog->parsed);
    text_file_free(&catalog->file);
    free(catalog->entries);
    *catalog = (PoCatalog){0};
}

const char *po_catalog_translation(const PoEntry *entry, int index)
{
    if (entry->plural)
        return po.po_message_msgstr_plural(entry->message, index);
    return index ? NULL : po.po_message_msgstr(entry->message);
}

bool po_catalog_has_format(const PoEntry *entry, const char *flags)
{
    for (Span word; words_next(&flags, &word);) {
        char flag[32];
        snprintf(flag, sizeof flag, "%.*s", SPAN_ARGS(word));
        if (po.po_message_is_format(entry->message, flag))
            return true;
    }
    return false;
}

char *po_catalog_field(const char *header, const char *name)
{
    AUTO_FREE char *value = po.po_header_field(header, name);
    return mem_format("%.*s", SPAN_ARGS(span_trimmed(span_of(value ? value : ""))));
}

void po_catalog_set_field(char **header, const char *name, const char *value)
{
    char *old = *header;
    *header = po.po_header_set_field(old, name, value);
    free(old);
}

/* In a catalogue of its own, so that nothing else can be at fault. Without `message`, checks the header. */
static bool check(po_message_t message, const char *plural_forms, Error *err)
{
    AUTO_FREE char *fields =
        mem_format("Project-Id-Version: -\nPO-Revision-Date: -\nLast-Translator: -\nLanguage-Team: -\nLanguage: -\n"
                   "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n"
                   "Plural-Forms: %s\n",
                   plural_forms[0] ? plural_forms : "nplurals=1; plural=0;");
    po_file_t file = po.po_file_create();
    po_message_t header = po.po_message_create();
    po.po_message_set_msgid(header, "");
    po.po_message_set_msgstr(header, fields);
    po_message_iterator_t iterator = po.po_message_iterator(file, NULL);
    po.po_message_insert(iterator, header);
    po.po_message_iterator_free(iterator);
    const bool ok = call_library(&file, NULL, message, err);
    po.po_file_free(file);
    return ok;
}

bool po_catalog_check_plural_forms(const char *plural_forms, Error *err)
{
    const char *count = strstr(plural_forms, "nplurals=");
    if (!count || !strstr(count, "plural=") || strlen(plural_forms) > MAX_PLURAL_FORMS_BYTES ||
        strtoul(count + strlen("nplurals="), NULL, 10) - 1 >= PO_MAX_FORMS)
        return fail(err, "the header has no valid Plural-Forms");
    return check(NULL, plural_forms, err);
}

bool po_catalog_check_entry(const PoEntry *entry, char *const *translations, int count, const char *plural_forms,
                            Error *err)
{
    po.po_message_set_fuzzy(entry->message, false); /* or it would be skipped */
    po.po_message_set_msgstr(entry->message, translations[0]);
    for (int i = 1; i < count; i++)
        po.po_message_set_msgstr_plural(entry->message, i, translations[i]);
    return check(entry->message, entry->plural ? plural_forms : "", err);
}
