/* An arena allocator: memory is handed out in order and released all at once. Once it has grown to its peak, it
 * allocates nothing more. */
#pragma once

#include "core/compute/device.h"

#include <stddef.h>

/* Starts zeroed, with `device` set for device memory or NULL for host memory. */
typedef struct Arena {
    Device *device;
    struct ArenaBlock *blocks;
    size_t block_count, block_capacity;
    size_t size; /* of all blocks */
} Arena;

/* Host memory is zeroed and never NULL. Device memory has arbitrary contents, and is NULL when it has run out. */
void *arena_take(Arena *arena, size_t bytes);
void arena_rewind(Arena *arena);
void arena_free(Arena *arena);
