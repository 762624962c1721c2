#include "data/documents/archive.h"

#include "core/base/span.h"
#include "data/documents/library.h"

#include <ctype.h>
#include <zip.h>

/* clang-format off */
#define FUNCTIONS(F)                                                                                                   \
    F(zip_source_buffer_create) F(zip_open_from_source) F(zip_source_keep) F(zip_source_free) F(zip_source_open)       \
    F(zip_source_read) F(zip_source_close) F(zip_close) F(zip_discard) F(zip_strerror) F(zip_error_strerror)           \
    F(zip_error_fini) F(zip_get_num_entries) F(zip_get_name) F(zip_name_locate) F(zip_stat_index) F(zip_fopen_index)   \
    F(zip_fread) F(zip_fclose) F(zip_file_replace) F(zip_file_set_mtime)                          \
    F(zip_set_file_compression)
/* clang-format on */
DEFINE_LIBRARY(libzip, SONAME_ZIP, FUNCTIONS)

#define TOO_MUCH_TEXT "its text unpacks to more than %zu MB, which is the limit"

enum { MAX_MEMBERS = 1 << 16, COMPRESSION_LEVEL = 6 };

struct Archive {
    zip_source_t *source;
    zip_t *zip;
    int64_t count;
    bool *rewritten; /* for each member */
    uint64_t unpacked;
};

static bool open_zip(Archive *archive, Span bytes, Error *err)
{
    if (span_starts_with(bytes, "\xd0\xcf\x11\xe0"))
        return fail(err, "is encrypted, or is in Word's old format; save it again as DOCX, without a password");
    if (!span_starts_with(bytes, "PK"))
        return fail(err, "is not a zip archive, as a file of this format must be");
    /* libzip 1.7 frees even a buffer that it was only lent, when the new archive begins with most of the old one. */
    char *copy = mem_try_alloc(bytes.size, 1, "the archive", err);
    if (!copy)
        return false;
    zip_error_t error = {0};
    archive->source = libzip.zip_source_buffer_create(memcpy(copy, bytes.data, bytes.size), bytes.size, true, &error);
    if (!archive->source)
        free(copy);
    archive->zip = archive->source ? libzip.zip_open_from_source(archive->source, 0, &error) : NULL;
    if (archive->zip)
        libzip.zip_source_keep(archive->source); /* it will hold the new archive */
    else
        error_set(err, ERROR_FAILED, "is cut short or damaged (%s); copy it again", libzip.zip_error_strerror(&error));
    libzip.zip_error_fini(&error);
    return archive->zip != NULL;
}

static bool check_members(Archive *archive, Error *err)
{
    archive->count = libzip.zip_get_num_entries(archive->zip, 0);
    if (archive->count > MAX_MEMBERS)
        return fail(err, "has more than %d members, which is the limit", MAX_MEMBERS);
    archive->rewritten = mem_alloc(archive->count + 1, sizeof(bool));
    uint64_t packed = 0;
    for (int64_t i = 0; i < archive->count; i++) {
        zip_stat_t member;
        if (libzip.zip_stat_index(archive->zip, i, 0, &member) != 0)
            return fail(err, "is damaged: %s", libzip.zip_strerror(archive->zip));
        if (member.encryption_method != ZIP_EM_NONE)
            return fail(err, "is encrypted; save it again without a password");
        packed += MIN(member.comp_size, (uint64_t)DOCUMENT_MAX_BYTES + 1);
    }
    /* Members that overlap would each be copied. */
    return packed <= DOCUMENT_MAX_BYTES || fail(err, "is damaged: its members are larger than the file");
}

Archive *archive_open(Span bytes, Error *err)
{
    Archive *archive = mem_alloc(1, sizeof *archive);
    if (libzip_load(err) && open_zip(archive, bytes, err) && check_members(archive, err))
        return archive;
    archive_free(archive);
    return NULL;
}

void archive_free(Archive *archive)
{
    if (!archive)
        return;
    if (archive->zip)
        libzip.zip_discard(archive->zip);
    if (archive->source)
        libzip.zip_source_free(archive->source);
    free(archive->rewritten);
    free(archive);
}

const char *archive_name(const Archive *archive, int64_t index)
{
    return index < archive->count ? libzip.zip_get_name(archive->zip, index, 0) : NULL;
}

static int64_t find(const Archive *archive, const char *name)
{
    const int64_t index = libzip.zip_name_locate(archive->zip, name, 0);
    return index >= 0 ? index : libzip.zip_name_locate(archive->zip, name, ZIP_FL_NOCASE);
}

bool archive_has(const Archive *archive, const char *name)
{
    return find(archive, name) >= 0;
}

static bool read_member(Archive *archive, const char *name, zip_stat_t *member, Buffer *contents, Error *err)
{
    const int64_t index = find(archive, name);
    if (index < 0 || libzip.zip_stat_index(archive->zip, index, ZIP_FL_UNCHANGED, member) != 0)
        return fail(err, "is damaged: it lacks %s", name);
    if (member->size > DOCUMENT_MAX_PART)
        return fail(err, "%s: unpacks to more than %d MB, which is the limit", name, DOCUMENT_MAX_PART >> 20);
    if ((archive->unpacked += member->size) > DOCUMENT_MAX_UNPACKED)
        return fail(err, TOO_MUCH_TEXT, (size_t)DOCUMENT_MAX_UNPACKED >> 20);
    zip_file_t *file = libzip.zip_fopen_index(archive->zip, index, ZIP_FL_UNCHANGED);
    if (!file)
        return fail(err, "%s: cannot be unpacked: %s", name, libzip.zip_strerror(archive->zip));
    /* The checksum is compared only by a read that finds the end. */
    char extra;
    const bool ok =
        libzip.zip_fread(file, buffer_extend(contents, member->size), member->size) == (int64_t)member->size &&
        libzip.zip_fread(file, &extra, 1) == 0;
    libzip.zip_fclose(file);
    return ok || fail(err, "%s: is damaged: its size or checksum is wrong; copy the file again", name);
}

bool archive_read(Archive *archive, const char *name, Buffer *contents, Error *err)
{
    zip_stat_t member;
    return read_member(archive, name, &member, contents, err);
}

/* Takes over `contents`. */
static bool replace(Archive *archive, const zip_stat_t *member, Buffer *contents, Error *err)
{
    zip_source_t *source = libzip.zip_source_buffer_create(contents->data, contents->size, true, NULL);
    if (!source)
        return fail(err, "there is no memory for %s", member->name);
    *contents = (Buffer){0};
    const bool replaced = libzip.zip_file_replace(archive->zip, member->index, source, 0) == 0;
    if (!replaced)
        libzip.zip_source_free(source);
    const bool stored = member->comp_method == ZIP_CM_STORE;
    return (replaced && libzip.zip_file_set_mtime(archive->zip, member->index, member->mtime, 0) == 0 &&
            libzip.zip_set_file_compression(archive->zip, member->index, stored ? ZIP_CM_STORE : ZIP_CM_DEFLATE,
                                            stored ? 0 : COMPRESSION_LEVEL) == 0) ||
           fail(err, "%s: cannot be replaced: %s", member->name, libzip.zip_strerror(archive->zip));
}

bool archive_rewrite(Archive *archive, const char *name, Rewrite *rewrite, Document *document, Error *err)
{
    const int64_t index = find(archive, name);
    if (index >= 0 && archive->rewritten[index])
        return true;
    AUTO(buffer_free) Buffer input = {0}, output = {0};
    zip_stat_t member;
    if (!read_member(archive, name, &member, &input, err))
        return false;
    const size_t limit = document->options.max_unpacked;
    document->unpacked += input.size;
    if (limit && document->unpacked > limit)
        return fail(err, TOO_MUCH_TEXT, limit >> 20);
    archive->rewritten[index] = true;
    document->member = name;
    const bool ok = rewrite(document, buffer_span(&input), &output, err);
    document->member = NULL;
    if (!ok)
        return fail_within(err, "%s", name);
    return !document->writing || span_equal(buffer_span(&input), buffer_span(&output)) ||
           replace(archive, &member, &output, err);
}

bool archive_write(Archive *archive, const Document *document, Buffer *output, Error *err)
{
    if (!document->writing)
        return true;
    if (libzip.zip_close(archive->zip) != 0)
        return fail(err, "is damaged: %s", libzip.zip_strerror(archive->zip));
    archive->zip = NULL;
    int64_t size = libzip.zip_source_open(archive->source);
    if (size == 0) {
        char chunk[1 << 14];
        while ((size = libzip.zip_source_read(archive->source, chunk, sizeof chunk)) > 0)
            buffer_append(output, (Span){chunk, size});
        libzip.zip_source_close(archive->source);
    }
    return size == 0 || fail(err, "the new archive cannot be read back");
}

static void append_decoded(Buffer *path, Span part)
{
    for (size_t i = 0; i < part.size; i++) {
        const char *at = part.data + i;
        const bool is_escape = *at == '%' && i + 2 < part.size && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        buffer_append_byte(path, (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at));
        i += is_escape ? 2 : 0;
    }
}

/* Leaves the slash before the last part, if there is one. */
static void drop_last_part(Buffer *path, size_t size)
{
    const char *slash = memrchr(path->data, '/', size);
    buffer_truncate(path, slash ? slash + 1 - path->data : 0);
}

char *archive_resolve(const char *base, Span link)
{
    Span rest = span_cut(&link, "#");
    Buffer path = {0};
    buffer_append(&path, span_of(span_starts_with(rest, "/") ? "" : base));
    drop_last_part(&path, path.size);
    while (rest.size) {
        const Span part = span_cut(&rest, "/");
        if (span_equal(part, span_of(".."))) {
            drop_last_part(&path, path.size - (path.size > 0));
        } else if (part.size && !span_equal(part, span_of("."))) {
            append_decoded(&path, part);
            buffer_append(&path, span_of(rest.size ? "/" : ""));
        }
    }
    return path.data;
}
