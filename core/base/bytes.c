#include "core/base/bytes.h"

#include "core/base/random.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read and written as little-endian memory");

int span_compare(Span a, Span b)
{
    size_t common = MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

uint64_t span_hash(Span span, uint64_t seed)
{
    uint64_t hash = random_derive(seed, span.size), word;
    size_t at = 0;
    for (; at + sizeof word <= span.size; at += sizeof word) {
        memcpy(&word, span.data + at, sizeof word);
        hash = random_mix(hash ^ word);
    }
    for (word = 0; at < span.size; at++)
        word = word << 8 | (unsigned char)span.data[at];
    return random_mix(hash ^ word);
}

char *buffer_extend(Buffer *buffer, size_t size)
{
    REQUIRE(size < SIZE_MAX / 2 - buffer->size);
    size_t start = buffer->size;
    if (start + size >= buffer->capacity) {
        buffer->capacity = MAX(start + size + 1, 2 * buffer->capacity);
        buffer->data = mem_resize(buffer->data, buffer->capacity, 1);
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + start;
}

char *buffer_try_extend(Buffer *buffer, size_t size, const char *purpose, Error *err)
{
    if (size >= buffer->capacity - buffer->size) {
        char *data = size < SIZE_MAX / 2 - buffer->size ? realloc(buffer->data, buffer->size + size + 1) : NULL;
        if (!data) {
            error_set(err, ERROR_FAILED, "out of memory: %.0f MB for %s", (double)size / 1e6, purpose);
            return NULL;
        }
        *buffer = (Buffer){data, buffer->size, buffer->size + size + 1};
    }
    return buffer_extend(buffer, size);
}

void buffer_truncate(Buffer *buffer, size_t size)
{
    REQUIRE(size <= buffer->size);
    buffer->size = size;
    buffer_extend(buffer, 0);
}

void buffer_append(Buffer *buffer, Span bytes)
{
    char *end = buffer_extend(buffer, bytes.size);
    if (bytes.size)
        memcpy(end, bytes.data, bytes.size);
}

void buffer_append_byte(Buffer *buffer, char byte)
{
    *buffer_extend(buffer, 1) = byte;
}

void buffer_append_uint(Buffer *buffer, uint64_t value, int width)
{
    REQUIRE(width > 0 && width <= 8);
    memcpy(buffer_extend(buffer, width), &value, width);
}

void buffer_append_varint(Buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_append_byte(buffer, (char)(value | 0x80));
    buffer_append_byte(buffer, (char)value);
}

void buffer_append_sized(Buffer *buffer, Span bytes)
{
    buffer_append_varint(buffer, bytes.size);
    buffer_append(buffer, bytes);
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    REQUIRE(length >= 0);
    va_start(args, format);
    vsnprintf(buffer_extend(buffer, length), (size_t)length + 1, format, args);
    va_end(args);
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}

Span cursor_take(Cursor *cursor, size_t size)
{
    if (cursor->failed || size > cursor->rest.size) {
        *cursor = (Cursor){.rest = {"", 0}, .failed = true};
        return cursor->rest;
    }
    if (size == 0)
        return (Span){"", 0};
    Span taken = {cursor->rest.data, size};
    cursor->rest = (Span){taken.data + size, cursor->rest.size - size};
    return taken;
}

uint64_t cursor_uint(Cursor *cursor, int width)
{
    REQUIRE(width > 0 && width <= 8);
    uint64_t value = 0;
    Span bytes = cursor_take(cursor, width);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

uint64_t cursor_varint(Cursor *cursor)
{
    uint64_t value = 0;
    for (size_t i = 0; i < MIN(cursor->rest.size, 10) && !cursor->failed; i++) {
        unsigned char byte = cursor->rest.data[i];
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            cursor_take(cursor, i + 1);
            return value;
        }
    }
    cursor_take(cursor, SIZE_MAX);
    return 0;
}

Span cursor_sized(Cursor *cursor)
{
    return cursor_take(cursor, cursor_varint(cursor));
}
