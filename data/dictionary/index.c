#include "data/dictionary/index.h"

#include "core/base/memory.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 64 };

/* The lowest bit of a stored hash is set, which tells it from a vacancy. */
static IndexSlot *find_slot(const Index *index, uint64_t hash)
{
    for (size_t at = hash >> 1;; at++) {
        IndexSlot *slot = &index->slots[at & index->mask];
        if (!slot->hash || slot->hash == (hash | 1))
            return slot;
    }
}

static void grow(Index *index)
{
    const size_t old_count = index->slots ? index->mask + 1 : 0, count = MAX(2 * old_count, (size_t)FIRST_SLOTS);
    const Index grown = {mem_alloc(count, sizeof(IndexSlot)), index->size, count - 1};
    mem_prefer_huge_pages(grown.slots, count * sizeof(IndexSlot));
    for (size_t i = 0; i < old_count; i++)
        if (index->slots[i].hash)
            *find_slot(&grown, index->slots[i].hash) = index->slots[i];
    free(index->slots);
    *index = grown;
}

IndexSlot *index_add(Index *index, uint64_t hash)
{
    if (!index->slots || index->size >= index->mask / 8 * 5)
        grow(index);
    IndexSlot *slot = find_slot(index, hash);
    index->size += !slot->hash;
    slot->hash = hash | 1;
    return slot;
}

const IndexSlot *index_find(const Index *index, uint64_t hash)
{
    const IndexSlot *slot = index->slots ? find_slot(index, hash) : NULL;
    return slot && slot->hash ? slot : NULL;
}

void index_free(Index *index)
{
    free(index->slots);
    *index = (Index){0};
}
