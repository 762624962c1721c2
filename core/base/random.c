#include "core/base/random.h"

#include <sys/random.h>
#include <time.h>
#include <unistd.h>

void random_shuffle(Random *random, void *items, size_t count, size_t size)
{
    for (size_t left = count; left > 1; left--) {
        char *last = (char *)items + (left - 1) * size;
        char *drawn = (char *)items + random_below(random, left) * size;
        for (size_t i = 0; i < size; i++) {
            char byte = last[i];
            last[i] = drawn[i];
            drawn[i] = byte;
        }
    }
}

uint64_t random_fresh_seed(void)
{
    uint64_t seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed)
        return seed;
    return random_derive((uint64_t)time(NULL), (uint64_t)getpid());
}
