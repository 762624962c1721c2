/* Writes an uncompressed zip archive from front to back. */
#include "core/io/zip.h"

#include "core/base/memory.h"

#include <libdeflate.h>

enum {
    VERSION_NEEDED = 45, /* 4.5, the first with zip64 */
    UTF8_NAMES = 1 << 11,
    FIRST_DATE = 0x21,    /* 1 January 1980: with no clock in it, equal checkpoints are equal files */
    PADDING_TAG = 0x4246, /* "FB", as in PyTorch's own files */
    EXTRA_HEADER_SIZE = 4,
};

static bool is_wide(const ZipWriter *zip, uint64_t value)
{
    return value >= (zip->zip64_from ? zip->zip64_from : UINT32_MAX);
}

/* What an entry's local header and its directory record have in common, up to the size of the extra fields. */
static void put_description(Buffer *out, const ZipEntry *entry, bool wide)
{
    buffer_append_uint(out, VERSION_NEEDED, 2);
    buffer_append_uint(out, UTF8_NAMES, 2);
    buffer_append_uint(out, 0, 4); /* stored, at midnight */
    buffer_append_uint(out, FIRST_DATE, 2);
    buffer_append_uint(out, entry->crc, 4);
    for (int i = 0; i < 2; i++)
        buffer_append_uint(out, wide ? UINT32_MAX : entry->size, 4);
    buffer_append_uint(out, entry->name.size, 2);
}

static size_t zip64_extra_size(int field_count)
{
    return field_count ? EXTRA_HEADER_SIZE + 8 * field_count : 0;
}

/* The first `field_count` of: size, stored size, offset. */
static void put_zip64_extra(Buffer *out, const ZipEntry *entry, int field_count)
{
    if (!field_count)
        return;
    buffer_append_uint(out, ZIP64_EXTRA_TAG, 2);
    buffer_append_uint(out, 8 * field_count, 2);
    for (int i = 0; i < field_count; i++)
        buffer_append_uint(out, i < 2 ? entry->size : entry->header_offset, 8);
}

static void put_local_header(Buffer *out, const ZipEntry *entry, bool wide)
{
    int field_count = wide ? 2 : 0;
    size_t extras_size = zip64_extra_size(field_count) + EXTRA_HEADER_SIZE;
    uint64_t unpadded = entry->header_offset + ZIP_LOCAL_SIZE + entry->name.size + extras_size;
    size_t padding = ROUND_UP(unpadded, ZIP_ALIGNMENT) - unpadded;
    buffer_append_uint(out, ZIP_LOCAL_SIGNATURE, 4);
    put_description(out, entry, wide);
    buffer_append_uint(out, extras_size + padding, 2);
    buffer_append(out, entry->name);
    put_zip64_extra(out, entry, field_count);
    buffer_append_uint(out, PADDING_TAG, 2);
    buffer_append_uint(out, padding, 2);
    memset(buffer_extend(out, padding), 0, padding);
}

static void put_directory_record(Buffer *out, const ZipEntry *entry, bool wide)
{
    int field_count = wide ? 3 : 0;
    buffer_append_uint(out, ZIP_CENTRAL_SIGNATURE, 4);
    buffer_append_uint(out, VERSION_NEEDED, 2);
    put_description(out, entry, wide);
    buffer_append_uint(out, zip64_extra_size(field_count), 2);
    buffer_append_uint(out, 0, 4); /* no comment, first disk */
    buffer_append_uint(out, 0, 6); /* attributes */
    buffer_append_uint(out, wide ? UINT32_MAX : entry->header_offset, 4);
    buffer_append(out, entry->name);
    put_zip64_extra(out, entry, field_count);
}

bool zip_add(ZipWriter *zip, const char *name, Span contents, Error *err)
{
    ZipEntry entry = {
        .name = span_of(name),
        .header_offset = output_size(zip->file),
        .size = contents.size,
        .crc = libdeflate_crc32(0, contents.data, contents.size),
    };
    bool large = is_wide(zip, entry.size);
    put_directory_record(&zip->directory, &entry, large || is_wide(zip, entry.header_offset));
    zip->entry_count++;
    AUTO(buffer_free) Buffer header = {0};
    put_local_header(&header, &entry, large);
    return output_write(zip->file, buffer_span(&header), err) && output_write(zip->file, contents, err);
}

static void put_zip64_end(Buffer *out, uint64_t count, uint64_t size, uint64_t offset)
{
    buffer_append_uint(out, ZIP64_END_SIGNATURE, 4);
    buffer_append_uint(out, ZIP64_END_SIZE - 12, 8); /* what follows this field */
    buffer_append_uint(out, VERSION_NEEDED, 2);
    buffer_append_uint(out, VERSION_NEEDED, 2);
    buffer_append_uint(out, 0, 8); /* disks */
    buffer_append_uint(out, count, 8);
    buffer_append_uint(out, count, 8);
    buffer_append_uint(out, size, 8);
    buffer_append_uint(out, offset, 8);

    buffer_append_uint(out, ZIP64_LOCATOR_SIGNATURE, 4);
    buffer_append_uint(out, 0, 4);
    buffer_append_uint(out, offset + size, 8);
    buffer_append_uint(out, 1, 4); /* the number of disks */
}

bool zip_finish(ZipWriter *zip, Error *err)
{
    Buffer *out = &zip->directory;
    uint64_t count = zip->entry_count, size = out->size, offset = output_size(zip->file);
    bool wide = is_wide(zip, offset + size) || count >= UINT16_MAX;
    if (wide)
        put_zip64_end(out, count, size, offset);
    buffer_append_uint(out, ZIP_END_SIGNATURE, 4);
    buffer_append_uint(out, 0, 4); /* disks */
    for (int i = 0; i < 2; i++)
        buffer_append_uint(out, MIN(count, UINT16_MAX), 2);
    buffer_append_uint(out, MIN(size, UINT32_MAX), 4);
    buffer_append_uint(out, wide ? UINT32_MAX : offset, 4);
    buffer_append_uint(out, 0, 2); /* no comment */
    return output_write(zip->file, buffer_span(out), err);
}

void zip_writer_free(ZipWriter *zip)
{
    buffer_free(&zip->directory);
}
