#include "data/dataset/manifest.h"

#include "core/base/memory.h"
#include "core/io/sections.h"

#include <limits.h>

enum { MAX_ID_BYTES = 128, SMALL_MANIFEST = 2 << 20, BEST_LEVEL = 19, FAST_LEVEL = 3 };
static const size_t max_manifest_bytes = (size_t)1 << 33;
/* No real list of words compresses this well, and a forged one could otherwise take gigabytes. */
enum { MAX_COMPRESSION_RATIO = 100, ALWAYS_ALLOWED_BYTES = 32 << 20 };

enum { HASHES, CORPORA, TYPES, VOCABS, EXTRAS, STATISTICS, ORIGIN, SECTION_COUNT };
static const char *const tags[SECTION_COUNT] = {"HASH", "CORP", "TYPE", "VOCA", "TEXT", "algn", "ORIG"};
static const Format format = {"ferry vocabulary\n", "vocabulary file", 1, tags, SECTION_COUNT};

bool corpus_id_is_valid(Span id)
{
    for (size_t i = 0; i < id.size; i++)
        if ((uint8_t)id.data[i] < ' ')
            return false;
    return true;
}

char *manifest_corpus_name(const ManifestCorpus *corpus)
{
    const char *role = corpus->validation ? "valid" : "train", *id = corpus->id;
    if (strchr(id, '/') || strlen(id) > MAX_ID_BYTES)
        return mem_format("%s_%016llx", role, (unsigned long long)span_hash(span_of(id), 0));
    return mem_format("%s%s%s", role, id[0] ? "_" : "", id);
}

char *manifest_shard_path(const char *prefix, const ManifestCorpus *corpus, int number)
{
    AUTO_FREE char *name = manifest_corpus_name(corpus);
    return mem_format("%s.%s.%d.zst", prefix, name, number);
}

void manifest_free(Manifest *manifest)
{
    codec_free(manifest->codec);
    buffer_free(&manifest->origin.copies);
    buffer_free(&manifest->types[SOURCE]);
    buffer_free(&manifest->types[TARGET]);
    for (int i = 0; i < manifest->corpus_count; i++) {
        free(manifest->corpora[i].id);
        free(manifest->corpora[i].shards);
    }
    free(manifest->corpora);
    *manifest = (Manifest){0};
}

static void append_corpus(Buffer *bytes, const ManifestCorpus *corpus)
{
    buffer_append_sized(bytes, span_of(corpus->id));
    buffer_append_varint(bytes, corpus->validation);
    buffer_append_varint(bytes, corpus->weight);
    buffer_append_varint(bytes, corpus->shard_count);
    for (int i = 0; i < corpus->shard_count; i++) {
        buffer_append_uint(bytes, corpus->shards[i].size, 8);
        buffer_append_uint(bytes, corpus->shards[i].checksum, 8);
    }
}

static void serialize(const Manifest *manifest, Buffer *bytes)
{
    AUTO(buffer_free) Buffer section = {0};
    sections_begin(bytes, &format);
    buffer_append_uint(&section, manifest->content_hash, 8);
    buffer_append_uint(&section, manifest->options_hash, 8);
    buffer_append_uint(&section, manifest->text_hash, 8);
    sections_move(bytes, &format, HASHES, &section);
    for (int i = 0; i < manifest->corpus_count; i++)
        append_corpus(&section, &manifest->corpora[i]);
    sections_move(bytes, &format, CORPORA, &section);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        buffer_append_sized(&section, buffer_span(&manifest->types[side]));
    sections_move(bytes, &format, TYPES, &section);
    vocab_save(codec_vocab(manifest->codec, SOURCE), &section);
    if (codec_vocab(manifest->codec, TARGET) != codec_vocab(manifest->codec, SOURCE))
        vocab_save(codec_vocab(manifest->codec, TARGET), &section);
    sections_move(bytes, &format, VOCABS, &section);
    codec_save_extras(manifest->codec, &section);
    sections_move(bytes, &format, EXTRAS, &section);
    buffer_append_uint(&section, manifest->statistics_checksum, 8);
    sections_move(bytes, &format, STATISTICS, &section);
    if (manifest->origin.hash) {
        buffer_append_uint(&section, manifest->origin.hash, 8);
        buffer_append(&section, buffer_span(&manifest->origin.copies));
    }
    sections_move(bytes, &format, ORIGIN, &section);
}

bool manifest_write(const Manifest *manifest, OutputFile *file, Error *err)
{
    AUTO(buffer_free) Buffer plain = {0};
    serialize(manifest, &plain);
    size_t bound = ZSTD_compressBound(plain.size), size = 0;
    AUTO_FREE char *compressed = mem_try_alloc(bound, 1, "the vocabulary file", err);
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (compressed && compressor) {
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel,
                               plain.size < SMALL_MANIFEST ? BEST_LEVEL : FAST_LEVEL);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
        size = ZSTD_compress2(compressor, compressed, bound, plain.data, plain.size);
    }
    bool ok = size && !ZSTD_isError(size) ? output_write(file, (Span){compressed, size}, err)
                                          : fail(err, "out of memory for the vocabulary file");
    ZSTD_freeCCtx(compressor);
    return ok;
}

static bool fail_damaged(Error *err)
{
    return fail(err, "the vocabulary file is damaged or cut short");
}

static bool parse_corpus(Manifest *manifest, Cursor *cursor)
{
    Span id = cursor_sized(cursor);
    uint64_t validation = cursor_varint(cursor), weight = cursor_varint(cursor), shards = cursor_varint(cursor);
    if (cursor->failed || !corpus_id_is_valid(id) || validation > 1 || weight > MAX_CORPUS_WEIGHT ||
        shards > cursor->rest.size / sizeof(ShardDigest))
        return false;
    manifest->corpora = mem_resize(manifest->corpora, manifest->corpus_count + 1, sizeof *manifest->corpora);
    ManifestCorpus *corpus = &manifest->corpora[manifest->corpus_count++];
    *corpus = (ManifestCorpus){mem_format("%.*s", SPAN_ARGS(id)), validation, (int)weight, (int)shards,
                               mem_alloc(shards, sizeof(ShardDigest))};
    for (int i = 0; i < corpus->shard_count; i++) {
        corpus->shards[i].size = cursor_uint(cursor, 8);
        corpus->shards[i].checksum = cursor_uint(cursor, 8);
    }
    return true;
}

static bool parse(Manifest *manifest, Span bytes, Error *err)
{
    Span sections[SECTION_COUNT];
    if (!sections_read(bytes, &format, sections, err))
        return false;
    Cursor hashes = {sections[HASHES]}, corpora = {sections[CORPORA]}, types = {sections[TYPES]};
    manifest->content_hash = cursor_uint(&hashes, 8);
    manifest->options_hash = cursor_uint(&hashes, 8);
    manifest->text_hash = cursor_uint(&hashes, 8);
    manifest->statistics_checksum = cursor_uint(&(Cursor){sections[STATISTICS]}, 8);
    Cursor origin = {sections[ORIGIN]};
    manifest->origin.hash = cursor_uint(&origin, 8);
    buffer_append(&manifest->origin.copies, origin.rest);
    while (corpora.rest.size)
        if (!parse_corpus(manifest, &corpora))
            return fail_damaged(err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        buffer_append(&manifest->types[side], cursor_sized(&types));
    Cursor vocabs = {sections[VOCABS]};
    Vocab *source = vocab_load(&vocabs), *target = vocabs.rest.size ? vocab_load(&vocabs) : source;
    manifest->codec = codec_create(source, target, err);
    if (hashes.failed || types.failed || vocabs.failed)
        return fail_damaged(err);
    return manifest->codec && codec_load_extras(manifest->codec, sections[EXTRAS], err);
}

/* Memory grows with the real output, whatever size a damaged header claims. */
static bool decompress(Span compressed, Buffer *plain, Error *err)
{
    if (cursor_uint(&(Cursor){compressed}, 4) != ZSTD_MAGICNUMBER)
        return fail(err, "not a vocabulary file of ferry's");
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    if (!decompressor)
        return fail(err, "out of memory");
    ZSTD_inBuffer input = {compressed.data, compressed.size, 0};
    const size_t limit = MIN(max_manifest_bytes, ALWAYS_ALLOWED_BYTES + MAX_COMPRESSION_RATIO * compressed.size);
    size_t status, block = ZSTD_DStreamOutSize(), before;
    do {
        before = plain->size;
        ZSTD_outBuffer output = {buffer_extend(plain, block), block, 0};
        status = ZSTD_decompressStream(decompressor, &output, &input);
        buffer_truncate(plain, before + output.pos);
    } while (status && !ZSTD_isError(status) && plain->size > before && plain->size <= limit);
    ZSTD_freeDCtx(decompressor);
    if (plain->size > limit)
        return fail(err, "the vocabulary file is damaged: it decompresses to more than %zu MB", limit >> 20);
    return (status == 0 && input.pos == input.size) || fail_damaged(err);
}

bool manifest_read(Manifest *manifest, const char *path, Error *err)
{
    *manifest = (Manifest){0};
    AUTO(buffer_free) Buffer compressed = {0}, plain = {0};
    bool ok = file_read_whole(path, INT_MAX, &compressed, err) &&
              ((decompress(buffer_span(&compressed), &plain, err) && parse(manifest, buffer_span(&plain), err)) ||
               fail_within(err, "%s", path));
    if (!ok)
        manifest_free(manifest);
    return ok;
}
