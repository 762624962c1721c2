#include "data/alignment/statistics_file.h"

#include "core/io/sections.h"
#include "data/alignment/statistics.h"

#include <zstd.h>

enum { MAX_FILE_BYTES = 2 * MAX_STATISTICS_BYTES, LEVEL = 3 };

enum { ROWS, SECTION_COUNT };
static const char *const tags[SECTION_COUNT] = {"ROWS"};
static const Format format = {"ferry alignment\n", "file of alignment statistics", 1, tags, SECTION_COUNT};

/* Never 0, which stands for no file. */
static uint64_t checksum_of(Span compressed)
{
    return span_hash(compressed, 0) | 1;
}

bool statistics_write(Span statistics, OutputFile *file, uint64_t *checksum, Error *err)
{
    AUTO(buffer_free) Buffer plain = {0}, compressed = {0};
    sections_begin(&plain, &format);
    sections_add(&plain, &format, ROWS, statistics);
    const size_t bound = ZSTD_compressBound(plain.size);
    const size_t size = ZSTD_compress(buffer_extend(&compressed, bound), bound, plain.data, plain.size, LEVEL);
    if (ZSTD_isError(size))
        return fail(err, "out of memory for the %s", format.name);
    *checksum = checksum_of((Span){compressed.data, size});
    return output_write(file, (Span){compressed.data, size}, err);
}

static bool decompress(Span compressed, uint64_t checksum, Buffer *statistics, Error *err)
{
    const unsigned long long size = ZSTD_getFrameContentSize(compressed.data, compressed.size);
    AUTO(buffer_free) Buffer plain = {0};
    Span sections[SECTION_COUNT];
    if (checksum_of(compressed) != checksum || size > MAX_FILE_BYTES ||
        ZSTD_decompress(buffer_extend(&plain, size), size, compressed.data, compressed.size) != size)
        return fail(err, "is damaged, or is from another data set; copy it again, or run preprocess with -overwrite");
    if (!sections_read(buffer_span(&plain), &format, sections, err))
        return false;
    buffer_append(statistics, sections[ROWS]);
    return true;
}

bool statistics_read(const char *path, uint64_t checksum, Buffer *statistics, Error *err)
{
    AUTO(buffer_free) Buffer compressed = {0};
    return file_read_whole(path, MAX_FILE_BYTES, &compressed, err) &&
           (decompress(buffer_span(&compressed), checksum, statistics, err) || fail_within(err, "%s", path));
}
