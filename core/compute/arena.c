#include "core/compute/arena.h"

#include "core/base/memory.h"
#include "core/compute/kernels.h"

#include <stdlib.h>
#include <string.h>

enum { HOST_ALIGNMENT = 16, DEVICE_ALIGNMENT = 256, SMALLEST_BLOCK = 1 << 16 };

typedef struct ArenaBlock {
    char *memory;
    size_t size, used;
} ArenaBlock;

/* Blocks are kept until arena_free, since page faults on new memory are slow. Each is larger than the last, so there
 * are few. */
static ArenaBlock *block_for(Arena *arena, size_t bytes)
{
    for (size_t i = 0; i < arena->block_count; i++)
        if (bytes <= arena->blocks[i].size - arena->blocks[i].used)
            return &arena->blocks[i];
    size_t size = MAX(bytes, MAX(arena->size / 2, SMALLEST_BLOCK));
    char *memory = arena->device ? arena->device->kernels->allocate(arena->device, size) : mem_alloc(size, 1);
    if (!memory && arena->device) /* the exact size may still fit */
        memory = arena->device->kernels->allocate(arena->device, size = bytes);
    if (!memory)
        return NULL;
    arena->size += size;
    RESERVE(arena->blocks, arena->block_capacity, arena->block_count + 1);
    arena->blocks[arena->block_count] = (ArenaBlock){memory, size};
    return &arena->blocks[arena->block_count++];
}

void *arena_take(Arena *arena, size_t bytes)
{
    size_t alignment = arena->device ? DEVICE_ALIGNMENT : HOST_ALIGNMENT;
    bytes = ROUND_UP(bytes, alignment);
    ArenaBlock *block = block_for(arena, bytes);
    if (!block)
        return NULL;
    char *memory = block->memory + block->used;
    block->used += bytes;
    return arena->device ? memory : memset(memory, 0, bytes);
}

void arena_rewind(Arena *arena)
{
    for (size_t i = 0; i < arena->block_count; i++)
        arena->blocks[i].used = 0;
}

void arena_free(Arena *arena)
{
    for (size_t i = 0; i < arena->block_count; i++) {
        if (arena->device)
            arena->device->kernels->release(arena->device, arena->blocks[i].memory);
        else
            free(arena->blocks[i].memory);
    }
    free(arena->blocks);
    *arena = (Arena){.device = arena->device};
}
