/* The filters that compare a pair with other pairs. A pair is known by a 64-bit hash of its words, so spacing plays no
 * part, and two of a hundred million pairs are confused in one corpus out of 3,000. */
#pragma once

#include "core/bytes.h"

typedef struct Filters {
    bool duplicates;  /* drop a training pair that came before, in any corpus */
    bool overlap;     /* drop a training pair that the validation set has */
    double max_ratio; /* of one side's tokens to the other's; 0 for any */
    int memory;       /* for the pairs that came before, in MiB */
} Filters;

uint64_t words_hash(Span text);

/* Zero, with a limit, is an empty set. Once full it takes no more, so it errs on the side of keeping a pair. */
typedef struct HashSet {
    size_t limit; /* in bytes, the moment of growing included */
    uint64_t *slots;
    size_t capacity, count;
    bool full;
} HashSet;

bool hash_set_has(const HashSet *set, uint64_t hash);
/* Returns whether it was absent. */
bool hash_set_add(HashSet *set, uint64_t hash);
void hash_set_free(HashSet *set);
