/* A table that knows its keys only by their 64-bit hashes. Finding one costs a single cache miss, where a Vocab takes
 * three, and among a million keys the odds that any two collide are under one in ten million. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct IndexSlot {
    uint64_t hash; /* 0 when vacant */
    uint32_t value, flags;
} IndexSlot;

/* Zero is empty. */
typedef struct Index {
    IndexSlot *slots;
    size_t size, mask;
} Index;

/* A new slot has a value and flags of 0. It stays where it is until the next call. */
IndexSlot *index_add(Index *index, uint64_t hash);
/* NULL for a key that was never added. */
const IndexSlot *index_find(const Index *index, uint64_t hash);
/* Leaves it empty. */
void index_free(Index *index);
