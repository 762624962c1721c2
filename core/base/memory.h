/* Checked host allocation. Everything here is released with free(). */
#pragma once

#include "core/base/error.h"

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define DIVIDE_UP(value, step) (((value) + (step)-1) / (step))
#define ROUND_UP(value, step) (DIVIDE_UP(value, step) * (step))

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* For sizes that a file or an option chose, such as a model's: zeroed memory, or NULL with an error that names
 * `purpose`. */
void *mem_try_alloc(size_t count, size_t size, const char *purpose, Error *err);

/* For small allocations. These never return NULL: when even they fail, they call mem_fail. */
void *mem_alloc(size_t count, size_t size) NEVER_NULL; /* zeroed */
void *mem_resize(void *items, size_t count, size_t size) NEVER_NULL;
char *mem_strdup(const char *text) NEVER_NULL;
char *mem_format(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
void *mem_reserve(void *items, size_t *capacity, size_t needed, size_t size) NEVER_NULL;

/* Reports that memory has run out, through error_abort. */
__attribute__((noreturn)) void mem_fail(void);
/* Lets the `ferry` program end the process in its own way, before that. */
void mem_set_failure_handler(void (*handler)(void));

/* Asks for transparent huge pages, for a large table that is read at random and not yet written. */
void mem_prefer_huge_pages(void *memory, size_t bytes);

/* Grows the array `items`, of `capacity` elements, to hold at least `needed`. New elements are zero. */
#define RESERVE(items, capacity, needed) ((items) = mem_reserve(items, &(capacity), needed, sizeof *(items)))

/* These go before the declaration of a local variable, which is then released when its scope ends. It needs an
 * initialiser. AUTO calls `release(&variable)`, AUTO_FREE calls free, and AUTO_PTR calls `release(pointer)`, where
 * `release` accepts NULL and has a DEFINE_AUTO_PTR. */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(mem_free_at)
#define AUTO_PTR(release) AUTO(release##_at)
#define DEFINE_AUTO_PTR(Type, release)                                                                                 \
    static inline void release##_at(Type **pointer) /* NOLINT(bugprone-macro-parentheses) */                           \
    {                                                                                                                  \
        release(*pointer);                                                                                             \
    }

static inline void mem_free_at(const void *pointer)
{
    free(*(void *const *)pointer);
}
