/* Counter-based random numbers: each is a pure function of a key and a counter, so no state is saved or shared. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* SplitMix64's finaliser. */
static inline uint64_t random_mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

/* 64 random bits, which can serve as the key of the next level: seed, then step, then op. */
static inline uint64_t random_derive(uint64_t key, uint64_t counter)
{
    return random_mix(key + (counter + 1) * 0x9e3779b97f4a7c15);
}

/* A stream, for code that draws in sequence. */
typedef struct Random {
    uint64_t key, counter;
} Random;

static inline uint64_t random_next(Random *random)
{
    return random_derive(random->key, random->counter++);
}

/* In [0, bound). */
static inline uint64_t random_below(Random *random, uint64_t bound)
{
    return (uint64_t)((__uint128_t)random_next(random) * bound >> 64);
}

/* In [0, 1). */
static inline float random_unit(Random *random)
{
    return (float)(random_next(random) >> 40) * 0x1p-24F;
}

void random_shuffle(Random *random, void *items, size_t count, size_t size);
/* For a run that was given no seed. */
uint64_t random_fresh_seed(void);
