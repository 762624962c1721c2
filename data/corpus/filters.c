#include "data/corpus/filters.h"

#include "core/base/memory.h"
#include "tokenizers/text.h"

enum { FIRST_CAPACITY = 1 << 10, VACANT = 0 };

uint64_t words_hash(Span text)
{
    uint64_t hash = 0;
    for (Span word; text_next_word(&text, &word);)
        hash = span_hash(word, hash);
    return hash;
}

/* The slot that holds `hash`, or else where it belongs. */
static uint64_t *find_slot(const HashSet *set, uint64_t hash)
{
    size_t at = hash & (set->capacity - 1);
    while (set->slots[at] != VACANT && set->slots[at] != hash)
        at = (at + 1) & (set->capacity - 1);
    return &set->slots[at];
}

static uint64_t storable(uint64_t hash)
{
    return hash == VACANT ? 1 : hash;
}

bool hash_set_has(const HashSet *set, uint64_t hash)
{
    return set->count && *find_slot(set, storable(hash)) != VACANT;
}

static bool grow(HashSet *set)
{
    HashSet grown = {.capacity = MAX(2 * set->capacity, FIRST_CAPACITY)};
    if ((set->capacity + grown.capacity) * sizeof *set->slots > set->limit)
        return false;
    grown.slots = mem_alloc(grown.capacity, sizeof *grown.slots);
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i] != VACANT)
            *find_slot(&grown, set->slots[i]) = set->slots[i];
    free(set->slots);
    set->slots = grown.slots;
    set->capacity = grown.capacity;
    return true;
}

bool hash_set_add(HashSet *set, uint64_t hash)
{
    if (hash_set_has(set, hash))
        return false;
    set->full = set->full || (set->count >= set->capacity / 4 * 3 && !grow(set));
    if (!set->full) {
        *find_slot(set, storable(hash)) = storable(hash);
        set->count++;
    }
    return true;
}

void hash_set_free(HashSet *set)
{
    free(set->slots);
    *set = (HashSet){0};
}
