#include "data/dataset/shard.h"

#include "core/base/memory.h"
#include "core/io/sections.h"

enum { SKIPPABLE_HEADER = 8, TRAILER = 12, MAX_FRAME_BYTES = 1 << 28, MAX_INDEX_BYTES = 1 << 28 };

enum { CORPUS, FRAMES, SECTION_COUNT };
static const char *const tags[SECTION_COUNT] = {"corp", "FRAM"};
static const Format format = {"ferry shard\n", "shard", 1, tags, SECTION_COUNT};

void frame_compress(ZSTD_CCtx *compressor, int level, const FrameParts *parts, Buffer *compressed, Frame *frame)
{
    const Span pieces[] = {parts->ids[SOURCE], parts->ids[TARGET], parts->text[SOURCE], parts->text[TARGET]};
    AUTO(buffer_free) Buffer sizes = {0};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        buffer_append_varint(&sizes, pieces[i].size);
        size += pieces[i].size;
    }
    size += sizes.size;
    REQUIRE(size <= MAX_FRAME_BYTES);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(compressor, size);
    buffer_truncate(compressed, 0);
    size_t bound = ZSTD_compressBound(size) + 256;
    ZSTD_outBuffer output = {buffer_extend(compressed, bound), bound, 0};
    ZSTD_inBuffer input = {sizes.data, sizes.size, 0};
    REQUIRE(!ZSTD_isError(ZSTD_compressStream2(compressor, &output, &input, ZSTD_e_continue)));
    /* Ending a zstd block after each part gives each language its own entropy tables. */
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        input = (ZSTD_inBuffer){pieces[i].data, pieces[i].size, 0};
        REQUIRE(ZSTD_compressStream2(compressor, &output, &input,
                                     i + 1 < COUNT_OF(pieces) ? ZSTD_e_flush : ZSTD_e_end) == 0);
    }
    buffer_truncate(compressed, output.pos);
    frame->size = size;
    frame->compressed_size = compressed->size;
    frame->checksum = span_hash(buffer_span(compressed), 0);
}

static bool fail_damaged(const char *path, Error *err)
{
    return fail(err, "%s: the shard is damaged or cut short; copy it again, or run preprocess with -overwrite", path);
}

bool frame_read(const Frame *frame, Buffer *storage, FrameParts *parts, Error *err)
{
    buffer_truncate(storage, 0);
    char *compressed = buffer_extend(storage, (size_t)frame->compressed_size + frame->size),
         *plain = compressed + frame->compressed_size;
    AUTO(input_close) InputFile file = {0};
    if (!input_open(&file, frame->path, err) ||
        !input_read(&file, frame->offset, compressed, frame->compressed_size, err))
        return false;
    if (span_hash((Span){compressed, frame->compressed_size}, 0) != frame->checksum ||
        ZSTD_decompress(plain, frame->size, compressed, frame->compressed_size) != frame->size)
        return fail_damaged(frame->path, err);
    Span *pieces[] = {&parts->ids[SOURCE], &parts->ids[TARGET], &parts->text[SOURCE], &parts->text[TARGET]};
    Cursor cursor = {{plain, frame->size}};
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i]->size = cursor_varint(&cursor);
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        *pieces[i] = cursor_take(&cursor, pieces[i]->size);
    return !cursor.failed || fail_damaged(frame->path, err);
}

bool shard_append(ShardWriter *writer, Span compressed, const Frame *frame, Error *err)
{
    buffer_append_uint(&writer->index, frame->compressed_size, 4);
    buffer_append_uint(&writer->index, frame->size, 4);
    buffer_append_uint(&writer->index, frame->pairs, 4);
    buffer_append_uint(&writer->index, frame->tokens, 4);
    buffer_append_uint(&writer->index, frame->checksum, 8);
    return output_write(writer->file, compressed, err);
}

bool shard_finish(ShardWriter *writer, const char *corpus_id, Error *err)
{
    AUTO(buffer_free) Buffer index = {0}, tail = {0};
    sections_begin(&index, &format);
    sections_add(&index, &format, CORPUS, span_of(corpus_id));
    sections_add(&index, &format, FRAMES, buffer_span(&writer->index));
    buffer_append_uint(&tail, ZSTD_MAGIC_SKIPPABLE_START, 4);
    buffer_append_uint(&tail, index.size + TRAILER, 4);
    buffer_append(&tail, buffer_span(&index));
    buffer_append_uint(&tail, index.size, 4);
    uint64_t checksum = span_hash(buffer_span(&tail), 0);
    buffer_append_uint(&tail, checksum, 8);
    bool ok = output_write(writer->file, buffer_span(&tail), err) && output_seal(writer->file, err);
    writer->digest = (ShardDigest){output_size(writer->file), checksum};
    buffer_free(&writer->index);
    return ok;
}

static bool parse_index(Shard *shard, Span index, uint64_t frames_size, Error *err)
{
    enum { ENTRY_SIZE = 24 };
    Span sections[SECTION_COUNT];
    if (!sections_read(index, &format, sections, err))
        return fail_within(err, "%s", shard->path);
    Cursor cursor = {sections[FRAMES]};
    shard->frame_count = cursor.rest.size / ENTRY_SIZE;
    shard->frames = mem_alloc(shard->frame_count, sizeof *shard->frames);
    uint64_t offset = 0;
    for (Frame *frame = shard->frames; frame < shard->frames + shard->frame_count; frame++) {
        *frame = (Frame){shard->path, offset};
        frame->compressed_size = cursor_uint(&cursor, 4);
        frame->size = cursor_uint(&cursor, 4);
        frame->pairs = cursor_uint(&cursor, 4);
        frame->tokens = cursor_uint(&cursor, 4);
        frame->checksum = cursor_uint(&cursor, 8);
        offset += frame->compressed_size;
        if (frame->size > MAX_FRAME_BYTES || frame->pairs > frame->size || frame->tokens > frame->size)
            return fail_damaged(shard->path, err);
    }
    return (offset == frames_size && !cursor.rest.size) || fail_damaged(shard->path, err);
}

static bool read_index(Shard *shard, const InputFile *file, ShardDigest digest, Error *err)
{
    char trailer[TRAILER];
    if (file->size < SKIPPABLE_HEADER + TRAILER)
        return fail_damaged(file->path, err);
    if (!input_read(file, file->size - TRAILER, trailer, TRAILER, err))
        return false;
    Cursor cursor = {{trailer, TRAILER}};
    uint64_t index_size = cursor_uint(&cursor, 4), checksum = cursor_uint(&cursor, 8);
    uint64_t tail_size = SKIPPABLE_HEADER + index_size + TRAILER, summed = tail_size - sizeof checksum;
    if (index_size > MAX_INDEX_BYTES || tail_size > file->size)
        return fail_damaged(file->path, err);
    AUTO(buffer_free) Buffer tail = {0};
    if (!input_read(file, file->size - tail_size, buffer_extend(&tail, summed), summed, err))
        return false;
    if (span_hash(buffer_span(&tail), 0) != checksum)
        return fail_damaged(file->path, err);
    if (!parse_index(shard, (Span){tail.data + SKIPPABLE_HEADER, index_size}, file->size - tail_size, err))
        return false;
    return (file->size == digest.size && checksum == digest.checksum) ||
           fail(err, "%s: the shard belongs to another data set than the vocabulary file beside it", file->path);
}

bool shard_open(Shard *shard, const char *path, ShardDigest digest, Error *err)
{
    *shard = (Shard){mem_strdup(path)};
    AUTO(input_close) InputFile file = {0};
    if (input_open(&file, path, err) && read_index(shard, &file, digest, err))
        return true;
    shard_close(shard);
    return false;
}

void shard_close(Shard *shard)
{
    free(shard->path);
    free(shard->frames);
    *shard = (Shard){0};
}
