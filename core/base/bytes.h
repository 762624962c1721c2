/* Byte strings: borrowed (Span), growable (Buffer) and being parsed (Cursor). Integers are little-endian. */
#pragma once

#include "core/base/memory.h"

#include <stdint.h>
#include <string.h>

typedef struct Span {
    const char *data; /* not terminated */
    size_t size;
} Span;

/* For printf's "%.*s". */
#define SPAN_ARGS(span) (int)(span).size, (span).data

static inline Span span_of(const char *text)
{
    return (Span){text, strlen(text)};
}

static inline bool span_equal(Span a, Span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Byte order, which for UTF-8 is code point order. */
int span_compare(Span a, Span b);
/* Files store these values, so the function must never change. Chain calls through `seed`. */
uint64_t span_hash(Span span, uint64_t seed);

/* A zeroed Buffer is empty. After any call below, a NUL follows the contents. */
typedef struct Buffer {
    char *data;
    size_t size, capacity;
} Buffer;

static inline Span buffer_span(const Buffer *buffer)
{
    return (Span){buffer->data ? buffer->data : "", buffer->size};
}

/* Adds `size` bytes for the caller to fill. */
char *buffer_extend(Buffer *buffer, size_t size);
/* The same, for a size that a file chose. NULL, with an error that names `purpose`, if memory has run out. */
char *buffer_try_extend(Buffer *buffer, size_t size, const char *purpose, Error *err);
void buffer_truncate(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, Span bytes);
void buffer_append_byte(Buffer *buffer, char byte);
void buffer_append_uint(Buffer *buffer, uint64_t value, int width);
void buffer_append_varint(Buffer *buffer, uint64_t value);
/* A varint length, then the bytes. */
void buffer_append_sized(Buffer *buffer, Span bytes);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_free(Buffer *buffer);

/* Reading past the end sets `failed` and gives zeros and empty spans from then on, so one check at the end will do. */
typedef struct Cursor {
    Span rest;
    bool failed;
} Cursor;

Span cursor_take(Cursor *cursor, size_t size);
uint64_t cursor_uint(Cursor *cursor, int width);
uint64_t cursor_varint(Cursor *cursor);
Span cursor_sized(Cursor *cursor);
