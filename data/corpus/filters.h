/* The filters that compare a pair with other pairs. A pair is known by a 64-bit hash of its words, so spacing plays no
 * part, and two of a hundred million pairs are confused in one corpus out of 3,000. */
#pragma once

#include "core/base/bytes.h"

typedef struct Filters {
    bool duplicates; /* drop a training pair that came before, in any corpus */
    /* A training pair that the validation set has is dropped, unless most of its corpus is such pairs. These two say
     * always or never instead. */
    bool drop_overlap, keep_overlap;
    double max_ratio;     /* of one side's tokens to the other's; 0 for any */
    int memory;           /* for the pairs that came before, in MiB */
    bool keep_characters; /* drop no invisible character, and let none fall back to its plain form */
    bool skip_checks;     /* go on with a corpus that looks like a mistake */
} Filters;

uint64_t words_hash(Span text);

/* A line's shape is a hash of its words' lengths, starting from 0. It costs far less than words_hash, and is enough
 * to tell most lines apart. */
static inline uint64_t shape_add(uint64_t shape, Span word)
{
    return 33 * shape + word.size;
}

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
