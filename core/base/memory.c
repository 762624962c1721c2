#include "core/base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void (*failure_handler)(void);

void mem_set_failure_handler(void (*handler)(void))
{
    failure_handler = handler;
}

void mem_fail(void)
{
    if (failure_handler)
        failure_handler();
    error_abort("out of memory");
}

static void *or_abort(void *memory)
{
    if (!memory)
        mem_fail();
    return memory;
}

void *mem_try_alloc(size_t count, size_t size, const char *purpose, Error *err)
{
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    if (!memory)
        error_set(err, ERROR_FAILED, "out of memory: %.0f MB for %s", (double)count * (double)size / 1e6, purpose);
    return memory;
}

void *mem_alloc(size_t count, size_t size)
{
    return or_abort(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *items, size_t count, size_t size)
{
    return or_abort(reallocarray(items, MAX(count, 1), MAX(size, 1)));
}

char *mem_strdup(const char *text)
{
    return or_abort(strdup(text));
}

char *mem_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return or_abort(length < 0 ? NULL : text);
}

void *mem_reserve(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t grown = MAX(needed, *capacity + *capacity / 2 + 8);
    char *bytes = mem_resize(items, grown, size);
    memset(bytes + *capacity * size, 0, (grown - *capacity) * size);
    *capacity = grown;
    return bytes;
}

void mem_prefer_huge_pages(void *memory, size_t bytes)
{
    enum { MIN_BYTES = 4 << 20 };
    const size_t into_page = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    if (bytes >= MIN_BYTES)
        madvise((char *)memory - into_page, into_page + bytes, MADV_HUGEPAGE);
}
