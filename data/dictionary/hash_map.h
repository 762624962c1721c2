/* A hash map that stores only the 64-bit hashes of its keys. A lookup costs one cache miss, where a Vocab takes three.
 * Among a million keys, the chance of any collision is under one in ten million. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct HashSlot {
    uint64_t hash; /* 0 when vacant */
    uint32_t value, flags;
} HashSlot;

/* Zero is empty. */
typedef struct HashMap {
    HashSlot *slots;
    size_t size, mask;
} HashMap;

/* A new slot has a value and flags of 0. The pointer is valid until the next call. */
HashSlot *hash_map_add(HashMap *map, uint64_t hash);
/* NULL for a key that was never added. */
const HashSlot *hash_map_find(const HashMap *map, uint64_t hash);
/* Leaves it empty. */
void hash_map_free(HashMap *map);
