/* Reads a zip archive's directory and its uncompressed entries. */
#include "core/io/zip.h"

#include "core/base/memory.h"

#include <libdeflate.h>

/* A chunk is still in the cache when its checksum is taken. */
enum { MAX_COMMENT = 0xffff, MAX_DIRECTORY = 1 << 26, MIN_CENTRAL_SIZE = 46, CHUNK = 1 << 20 };

typedef struct Directory {
    uint64_t count, size, offset;
} Directory;

static bool damaged(const ZipReader *zip, Error *err)
{
    return fail(err, "%s: the file is damaged: its zip directory makes no sense", zip->file->path);
}

static Cursor cursor_at(const Buffer *bytes, size_t offset)
{
    return (Cursor){{bytes->data + offset, bytes->size - offset}};
}

static bool read_zip64_end(const ZipReader *zip, uint64_t offset, Directory *directory, Error *err)
{
    char record[ZIP64_END_SIZE];
    if (!input_read(zip->file, offset, record, sizeof record, err))
        return false;
    Cursor fields = {{record, sizeof record}};
    if (cursor_uint(&fields, 4) != ZIP64_END_SIGNATURE)
        return damaged(zip, err);
    cursor_take(&fields, 28); /* its size, versions and disks */
    directory->count = cursor_uint(&fields, 8);
    directory->size = cursor_uint(&fields, 8);
    directory->offset = cursor_uint(&fields, 8);
    return true;
}

static bool parse_end(const ZipReader *zip, const Buffer *tail, Directory *directory, Error *err)
{
    for (size_t back = ZIP_END_SIZE; back <= tail->size; back++) {
        size_t at = tail->size - back;
        Cursor end = cursor_at(tail, at);
        if (cursor_uint(&end, 4) != ZIP_END_SIGNATURE)
            continue;
        cursor_take(&end, 6); /* disks */
        directory->count = cursor_uint(&end, 2);
        directory->size = cursor_uint(&end, 4);
        directory->offset = cursor_uint(&end, 4);
        if (cursor_uint(&end, 2) != back - ZIP_END_SIZE) /* the comment's size */
            continue;
        Cursor locator = cursor_at(tail, at >= ZIP64_LOCATOR_SIZE ? at - ZIP64_LOCATOR_SIZE : at);
        if (cursor_uint(&locator, 4) != ZIP64_LOCATOR_SIGNATURE)
            return true;
        cursor_take(&locator, 4);
        return read_zip64_end(zip, cursor_uint(&locator, 8), directory, err);
    }
    return fail(err, "%s: the file is cut short or damaged: it lacks the end of a zip file; copy it again",
                zip->file->path);
}

static bool find_directory(const ZipReader *zip, Directory *directory, Error *err)
{
    uint64_t file_size = zip->file->size;
    size_t size = MIN(file_size, ZIP64_LOCATOR_SIZE + ZIP_END_SIZE + MAX_COMMENT);
    AUTO(buffer_free) Buffer tail = {0};
    if (!input_read(zip->file, file_size - size, buffer_extend(&tail, size), size, err) ||
        !parse_end(zip, &tail, directory, err))
        return false;
    const bool fits =
        directory->size <= MIN(file_size, MAX_DIRECTORY) && directory->count <= directory->size / MIN_CENTRAL_SIZE;
    return (fits && directory->count > 0) || damaged(zip, err);
}

/* The 64-bit values of those of an entry's fields that were too large, in order. */
static Cursor zip64_fields(Span extras)
{
    Cursor cursor = {extras};
    while (cursor.rest.size) {
        uint64_t tag = cursor_uint(&cursor, 2);
        Span fields = cursor_take(&cursor, cursor_uint(&cursor, 2));
        if (tag == ZIP64_EXTRA_TAG)
            return (Cursor){fields};
    }
    return cursor;
}

static uint64_t widen(uint64_t field, Cursor *wide)
{
    return field == UINT32_MAX ? cursor_uint(wide, 8) : field;
}

static bool parse_entry(ZipReader *zip, Cursor *record, int32_t index, Error *err)
{
    ZipEntry *entry = &zip->entries[index];
    bool is_entry = cursor_uint(record, 4) == ZIP_CENTRAL_SIGNATURE;
    cursor_take(record, 6); /* versions and flags */
    uint64_t method = cursor_uint(record, 2);
    cursor_take(record, 4); /* time and date */
    entry->crc = cursor_uint(record, 4);
    uint64_t stored_size = cursor_uint(record, 4), size = cursor_uint(record, 4);
    size_t name_size = cursor_uint(record, 2), extras_size = cursor_uint(record, 2);
    size_t comment_size = cursor_uint(record, 2);
    cursor_take(record, 8); /* disk and attributes */
    uint64_t offset = cursor_uint(record, 4);
    entry->name = cursor_take(record, name_size);
    Cursor wide = zip64_fields(cursor_take(record, extras_size));
    cursor_take(record, comment_size);
    entry->size = widen(size, &wide);
    stored_size = widen(stored_size, &wide);
    entry->header_offset = widen(offset, &wide);

    if (!is_entry || record->failed || wide.failed)
        return damaged(zip, err);
    if (method != 0)
        return fail(err, "%s: is a compressed zip file, which PyTorch does not write; if it holds a model, unzip it",
                    zip->file->path);
    uint64_t file_size = zip->file->size;
    bool fits = entry->size <= file_size && entry->header_offset <= file_size - entry->size;
    return (fits && stored_size == entry->size) || damaged(zip, err);
}

bool zip_open(ZipReader *zip, const InputFile *file, Error *err)
{
    *zip = (ZipReader){.file = file};
    Directory directory;
    if (!find_directory(zip, &directory, err))
        return false;
    zip->entries = mem_alloc(directory.count, sizeof *zip->entries);
    zip->count = (int32_t)directory.count;
    bool ok = input_read(file, directory.offset, buffer_extend(&zip->directory, directory.size), directory.size, err);
    Cursor records = cursor_at(&zip->directory, 0);
    for (int32_t i = 0; ok && i < zip->count; i++)
        ok = parse_entry(zip, &records, i, err);
    return ok && (records.rest.size == 0 || damaged(zip, err));
}

void zip_close(ZipReader *zip)
{
    buffer_free(&zip->directory);
    free(zip->entries);
    *zip = (ZipReader){0};
}

static bool entry_damaged(const ZipReader *zip, int32_t index, const char *how, Error *err)
{
    Span name = zip->entries[index].name;
    return fail(err, "%s: the file is damaged: its entry %.*s %s", zip->file->path, SPAN_ARGS(name), how);
}

static bool find_contents(const ZipReader *zip, int32_t index, uint64_t *offset, Error *err)
{
    char header[ZIP_LOCAL_SIZE];
    *offset = zip->entries[index].header_offset;
    if (!input_read(zip->file, *offset, header, sizeof header, err))
        return false;
    Cursor fields = {{header, sizeof header}};
    if (cursor_uint(&fields, 4) != ZIP_LOCAL_SIGNATURE)
        return entry_damaged(zip, index, "is not where the directory says", err);
    cursor_take(&fields, 22); /* what the directory has too */
    uint64_t name_size = cursor_uint(&fields, 2), extras_size = cursor_uint(&fields, 2);
    *offset += sizeof header + name_size + extras_size;
    return true;
}

bool zip_read(const ZipReader *zip, int32_t index, void *bytes, Error *err)
{
    const ZipEntry *entry = &zip->entries[index];
    uint64_t offset;
    bool ok = find_contents(zip, index, &offset, err);
    AUTO_FREE char *scratch = bytes ? NULL : mem_alloc(MIN(entry->size, CHUNK), 1);
    uint32_t crc = 0;
    for (uint64_t done = 0; ok && done < entry->size; done += CHUNK) {
        size_t size = MIN(entry->size - done, CHUNK);
        char *chunk = bytes ? (char *)bytes + done : scratch;
        ok = input_read(zip->file, offset + done, chunk, size, err);
        if (ok)
            crc = libdeflate_crc32(crc, chunk, size);
    }
    return ok && (crc == entry->crc || entry_damaged(zip, index, "fails its checksum", err));
}
