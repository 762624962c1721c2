/* Sequential input from a file or a pipe, decompressed if it starts with the magic number of gzip or zstd. */
#pragma once

#include "core/base/bytes.h"

typedef struct Stream Stream;

/* "-" is stdin. */
Stream *stream_open(const char *path, Error *err);
/* Bytes that come from elsewhere than a descriptor, such as a member of an archive. */
typedef struct StreamSource {
    void *context;
    int64_t (*read)(void *context, char *bytes, size_t size, Error *err); /* gives 0 at the end, and -1 on failure */
    void (*close)(void *context);
    uint64_t size;
} StreamSource;

/* Takes over the source. `name` is for messages. */
Stream *stream_open_source(const char *name, StreamSource source);
void stream_close(Stream *stream);
/* Before the first read. Without it, a file of a known kind that is not text, such as a zip archive, is refused. */
void stream_allow_binary(Stream *stream);

/* Appends a bounded number of bytes, perhaps none, and waits for input once at most. */
bool stream_read(Stream *stream, Buffer *bytes, Error *err);
bool stream_ended(const Stream *stream);
/* Whether stream_read would return at once, after waiting up to `milliseconds` for that. */
bool stream_ready(const Stream *stream, int milliseconds);

/* The path, or "standard input". */
const char *stream_name(const Stream *stream);
/* The position in the file, for progress. `unused` is how many of the bytes read the caller has yet to consume. */
uint64_t stream_offset(const Stream *stream, size_t unused);
/* Of the file, or 0 where that is unknown. */
uint64_t stream_size(const Stream *stream);
