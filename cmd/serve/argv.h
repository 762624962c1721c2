/* A command line that is being put together. */
#pragma once

#include "core/base/memory.h"

typedef struct Argv {
    char **items;
    int count;
    size_t capacity;
} Argv;

/* Takes over `word`. */
static inline void argv_add(Argv *list, char *word)
{
    RESERVE(list->items, list->capacity, (size_t)list->count + 1);
    list->items[list->count++] = word;
}

static inline void argv_free(Argv *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}
