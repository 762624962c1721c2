#include "data/corpus/zip_members.h"

#include "core/io/file.h"
#include "data/documents/library.h"
#include "data/text/lines.h"

#include <zip.h>

/* clang-format off */
#define FUNCTIONS(F)                                                                                                   \
    F(zip_open) F(zip_discard) F(zip_strerror) F(zip_get_name) F(zip_stat) F(zip_fopen) F(zip_fread) F(zip_fclose)     \
    F(zip_file_strerror)
/* clang-format on */
DEFINE_LIBRARY(libzip, SONAME_ZIP, FUNCTIONS)

typedef struct Member {
    zip_t *zip;
    zip_file_t *file;
} Member;

bool zip_is_archive(const char *path)
{
    Error ignored; /* whatever reads the file will report the same error */
    AUTO(input_close) InputFile file = {0};
    char magic[4];
    return lines_can_reopen(path) && input_open(&file, path, &ignored) && file.size >= sizeof magic &&
           input_read(&file, 0, magic, sizeof magic, &ignored) && memcmp(magic, "PK\3\4", sizeof magic) == 0;
}

static zip_t *open_archive(const char *path, Error *err)
{
    if (!libzip_load(err))
        return NULL;
    zip_t *zip = libzip.zip_open(path, ZIP_RDONLY, NULL);
    if (!zip)
        error_set(err, ERROR_FAILED, "%s: the zip archive is cut short or damaged; download or copy it again", path);
    return zip;
}

bool zip_list_members(const char *path, Buffer *names, Error *err)
{
    zip_t *zip = open_archive(path, err);
    if (!zip)
        return false;
    const char *name;
    for (uint64_t i = 0; (name = libzip.zip_get_name(zip, i, 0)); i++)
        buffer_append(names, (Span){name, strlen(name) + 1});
    libzip.zip_discard(zip);
    return true;
}

static int64_t read_member(void *context, char *bytes, size_t size, Error *err)
{
    const Member *member = context;
    const int64_t got = libzip.zip_fread(member->file, bytes, size);
    if (got < 0)
        error_set(err, ERROR_FAILED, "is damaged (%s); download or copy the archive again",
                  libzip.zip_file_strerror(member->file));
    return got;
}

static void close_member(void *context)
{
    Member *member = context;
    libzip.zip_fclose(member->file);
    libzip.zip_discard(member->zip);
    free(member);
}

Stream *zip_member_open(const char *path, const char *name, Error *err)
{
    zip_t *zip = open_archive(path, err);
    if (!zip)
        return NULL;
    AUTO_FREE char *title = mem_format("%s: %s", path, name);
    zip_stat_t info;
    zip_file_t *file = libzip.zip_stat(zip, name, 0, &info) == 0 ? libzip.zip_fopen(zip, name, 0) : NULL;
    if (!file) {
        error_set(err, ERROR_FAILED, "%s: cannot be unpacked: %s", title, libzip.zip_strerror(zip));
        libzip.zip_discard(zip);
        return NULL;
    }
    Member *member = mem_alloc(1, sizeof *member);
    *member = (Member){zip, file};
    return stream_open_source(title, (StreamSource){member, read_member, close_member, info.size});
}
