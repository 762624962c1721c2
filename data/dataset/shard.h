/* One shard file: independent zstd frames of sentence pairs, then an index. docs/development/formats/shards.md has the
 * layout. */
#pragma once

#include "core/io/file.h"
#include "tokenizers/batch.h"

#include <zstd.h>

/* What a frame holds. Each sentence ends with a zero byte, and a token is the varint of its type's id plus one. */
typedef struct FrameParts {
    Span ids[SIDE_COUNT];
    Span text[SIDE_COUNT]; /* the lines before case folding and tokenising, for validation only */
} FrameParts;

typedef struct Frame {
    const char *path; /* borrowed from its Shard */
    uint64_t offset, checksum;
    uint32_t compressed_size, size, pairs, tokens;
} Frame;

/* Replaces the contents of `compressed`, and fills in the frame's sizes and checksum. */
void frame_compress(ZSTD_CCtx *compressor, int level, const FrameParts *parts, Buffer *compressed, Frame *frame);
/* The parts point into `storage`. No file stays open, so a data set can have any number of shards. */
bool frame_read(const Frame *frame, Buffer *storage, FrameParts *parts, Error *err);

/* How the manifest identifies a shard. The checksum is that of the index, which holds every frame's. */
typedef struct ShardDigest {
    uint64_t size, checksum;
} ShardDigest;

/* Zero it, and open `file`. */
typedef struct ShardWriter {
    OutputFile *file;
    Buffer index;
    ShardDigest digest;
} ShardWriter;

bool shard_append(ShardWriter *writer, Span compressed, const Frame *frame, Error *err);
/* Writes the index, then syncs and closes the file, which is ready to commit. */
bool shard_finish(ShardWriter *writer, const char *corpus_id, Error *err);

typedef struct Shard {
    char *path;
    Frame *frames;
    size_t frame_count;
} Shard;

/* Reads the shard's index. Fails if the shard does not match `digest`. */
bool shard_open(Shard *shard, const char *path, ShardDigest digest, Error *err);
void shard_close(Shard *shard);
