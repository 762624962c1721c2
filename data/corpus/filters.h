/* Corpus filter settings, and the hash set that finds duplicates and overlap with the validation set. A pair is
 * identified by a 64-bit hash of its words, so spacing is ignored. With a hundred million pairs, one corpus in 3,000
 * has a collision. */
#pragma once

#include "core/base/bytes.h"

typedef struct Filters {
    bool duplicates; /* drop a training pair that repeats an earlier one, in any corpus */
    /* By default a training pair that is in the validation set is dropped, unless most of its corpus is. These force
     * dropping or keeping. */
    bool drop_overlap, keep_overlap;
    double max_ratio;     /* of one side's tokens to the other's; 0 for any */
    int memory;           /* for finding duplicates, in MiB */
    bool keep_characters; /* drop no invisible character, and let none fall back to its plain form */
    bool skip_checks;     /* go on with a corpus that looks like a mistake */
} Filters;

uint64_t words_hash(Span text);

/* Adds a word to a hash of a line's word lengths, which starts from 0. It is a cheap first test before words_hash. */
static inline uint64_t length_hash_add(uint64_t length_hash, Span word)
{
    return 33 * length_hash + word.size;
}

/* Zero it and set `limit`. A full set takes no more hashes, so later duplicates are kept. */
typedef struct HashSet {
    size_t limit; /* in bytes, counting both tables during a resize */
    uint64_t *slots;
    size_t capacity, count;
    bool full;
} HashSet;

bool hash_set_has(const HashSet *set, uint64_t hash);
/* Returns whether it was absent. */
bool hash_set_add(HashSet *set, uint64_t hash);
void hash_set_free(HashSet *set);
