#include "data/dictionary/hash_map.h"

#include "core/base/memory.h"

enum { FIRST_SLOTS = 64 };

/* The lowest bit of a stored hash is set, so 0 can mark an empty slot. */
static HashSlot *find_slot(const HashMap *map, uint64_t hash)
{
    for (size_t at = hash >> 1;; at++) {
        HashSlot *slot = &map->slots[at & map->mask];
        if (!slot->hash || slot->hash == (hash | 1))
            return slot;
    }
}

static void grow(HashMap *map)
{
    const size_t old_count = map->slots ? map->mask + 1 : 0, count = MAX(2 * old_count, (size_t)FIRST_SLOTS);
    const HashMap grown = {mem_alloc(count, sizeof(HashSlot)), map->size, count - 1};
    mem_prefer_huge_pages(grown.slots, count * sizeof(HashSlot));
    for (size_t i = 0; i < old_count; i++)
        if (map->slots[i].hash)
            *find_slot(&grown, map->slots[i].hash) = map->slots[i];
    free(map->slots);
    *map = grown;
}

HashSlot *hash_map_add(HashMap *map, uint64_t hash)
{
    if (!map->slots || map->size >= map->mask / 8 * 5)
        grow(map);
    HashSlot *slot = find_slot(map, hash);
    map->size += !slot->hash;
    slot->hash = hash | 1;
    return slot;
}

const HashSlot *hash_map_find(const HashMap *map, uint64_t hash)
{
    const HashSlot *slot = map->slots ? find_slot(map, hash) : NULL;
    return slot && slot->hash ? slot : NULL;
}

void hash_map_free(HashMap *map)
{
    free(map->slots);
    *map = (HashMap){0};
}
