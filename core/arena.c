#include "core/arena.h"

#include "core/kernels.h"
#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

enum { HOST_ALIGNMENT = 16, DEVICE_ALIGNMENT = 256, SMALLEST_BLOCK = 1 << 16 };

typedef struct ArenaBlock {
    char *memory;
    size_t size;
} ArenaBlock;

static bool add_block(Arena *arena, size_t bytes)
{
    size_t size = MAX(MAX(bytes, arena->taken / 4), MAX(arena->next_size, SMALLEST_BLOCK));
    char *memory = arena->device ? arena->device->kernels->allocate(arena->device, size) : mem_alloc(size, 1);
    arena->next_size = 0;
    if (!memory)
        return false;
    RESERVE(arena->blocks, arena->block_capacity, arena->block_count + 1);
    arena->blocks[arena->block_count++] = (ArenaBlock){memory, size};
    arena->used = 0;
    return true;
}

void *arena_take(Arena *arena, size_t bytes)
{
    size_t alignment = arena->device ? DEVICE_ALIGNMENT : HOST_ALIGNMENT;
    bytes = ROUND_UP(bytes, alignment);
    bool fits = arena->block_count && bytes <= arena->blocks[arena->block_count - 1].size - arena->used;
    if (!fits && !add_block(arena, bytes))
        return NULL;
    char *memory = arena->blocks[arena->block_count - 1].memory + arena->used;
    arena->used += bytes;
    arena->taken += bytes;
    return arena->device ? memory : memset(memory, 0, bytes);
}

static void release_blocks(Arena *arena)
{
    for (size_t i = 0; i < arena->block_count; i++) {
        if (arena->device)
            arena->device->kernels->release(arena->device, arena->blocks[i].memory);
        else
            free(arena->blocks[i].memory);
    }
    arena->block_count = 0;
}

/* Several blocks give way to one that would have held them all. */
void arena_rewind(Arena *arena)
{
    if (arena->block_count > 1) {
        release_blocks(arena);
        arena->next_size = arena->taken + arena->taken / 8;
    }
    arena->used = arena->taken = 0;
}

void arena_free(Arena *arena)
{
    release_blocks(arena);
    free(arena->blocks);
    *arena = (Arena){.device = arena->device};
}
