/* Zip archives as PyTorch uses them: entries stored uncompressed, with zip64 records where sizes need them. */
#pragma once

#include "core/io/file.h"

enum {
    ZIP_LOCAL_SIGNATURE = 0x04034b50,
    ZIP_CENTRAL_SIGNATURE = 0x02014b50,
    ZIP_END_SIGNATURE = 0x06054b50,
    ZIP64_END_SIGNATURE = 0x06064b50,
    ZIP64_LOCATOR_SIGNATURE = 0x07064b50,
    ZIP_LOCAL_SIZE = 30,
    ZIP_END_SIZE = 22,
    ZIP64_END_SIZE = 56,
    ZIP64_LOCATOR_SIZE = 20,
    ZIP64_EXTRA_TAG = 1,
    ZIP_ALIGNMENT = 64,
};

typedef struct ZipEntry {
    Span name;
    uint64_t header_offset, size;
    uint32_t crc;
} ZipEntry;

typedef struct ZipReader {
    const InputFile *file;
    ZipEntry *entries;
    int32_t count;
    Buffer directory; /* holds the names */
} ZipReader;

/* Reads the directory only. `file` must outlive the reader. Call zip_close either way. */
bool zip_open(ZipReader *zip, const InputFile *file, Error *err);
void zip_close(ZipReader *zip);
/* Reads all of an entry into `bytes`, and checks its CRC-32. With NULL for `bytes` it only checks. */
bool zip_read(const ZipReader *zip, int32_t index, void *bytes, Error *err);

/* Starts as {file}. It never seeks. */
typedef struct ZipWriter {
    OutputFile *file;
    uint64_t zip64_from; /* sizes and offsets from here on get zip64 fields; 0 means only those that must */
    uint64_t entry_count;
    Buffer directory;
} ZipWriter;

/* The contents start at a multiple of ZIP_ALIGNMENT. */
bool zip_add(ZipWriter *zip, const char *name, Span contents, Error *err);
bool zip_finish(ZipWriter *zip, Error *err);
void zip_writer_free(ZipWriter *zip);
