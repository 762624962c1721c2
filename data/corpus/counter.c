#include "data/corpus/counter.h"

#include "core/base/memory.h"

#include <stdlib.h>

Counter counter_create(void)
{
    return (Counter){vocab_create()};
}

void counter_free(Counter *counter)
{
    vocab_free(counter->tokens);
    free(counter->counts);
    free(counter->order);
    *counter = (Counter){0};
}

int32_t counter_intern(Counter *counter, Span token)
{
    int32_t id = vocab_add(counter->tokens, token);
    RESERVE(counter->counts, counter->counts_capacity, (size_t)id + 1);
    RESERVE(counter->order, counter->order_capacity, (size_t)id + 1);
    return id;
}

void counter_merge(Counter *counter, const Counter *other)
{
    for (int32_t first = 0; first < other->counted; first += FIND_MANY) {
        const int count = MIN(other->counted - first, FIND_MANY);
        const int32_t *their_ids = other->order + first;
        Span tokens[FIND_MANY];
        int32_t ids[FIND_MANY];
        for (int i = 0; i < count; i++)
            tokens[i] = vocab_token(other->tokens, their_ids[i]);
        vocab_find_many(counter->tokens, tokens, count, ids);
        for (int i = 0; i < count; i++)
            counter_add(counter, ids[i] == NO_ID ? counter_intern(counter, tokens[i]) : ids[i],
                        other->counts[their_ids[i]]);
    }
}

void counter_reset(Counter *counter)
{
    while (counter->counted)
        counter->counts[counter->order[--counter->counted]] = 0;
}

typedef struct Ranked {
    int64_t count;
    uint64_t tie;        /* the spelling's first bytes, or the order of first occurrence */
    const Vocab *tokens; /* for the rest of the spelling */
    int32_t id;
} Ranked;

static uint64_t first_bytes(Span spelling)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes = bytes << 8 | (i < spelling.size ? (uint8_t)spelling.data[i] : 0);
    return bytes;
}

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a->tie != b->tie)
        return (a->tie > b->tie) - (a->tie < b->tie);
    return span_compare(vocab_token(a->tokens, a->id), vocab_token(b->tokens, b->id));
}

/* Nearly all tokens are rare, so a counting sort with a bucket for each small count orders most of them. */
enum { BUCKETS = 256 };

/* Bucket 0 has all the larger counts, and the last has the count of 1. */
static int bucket_of(int64_t count)
{
    return BUCKETS - (int)MIN(count, BUCKETS);
}

static void sort_bucket(const Counter *counter, TieOrder ties, int32_t *ids, int32_t count)
{
    AUTO_FREE Ranked *ranked = mem_alloc(count, sizeof *ranked);
    for (int32_t i = 0; i < count; i++) {
        uint64_t tie = ties == TIES_AS_SEEN ? (uint64_t)i : first_bytes(vocab_token(counter->tokens, ids[i]));
        ranked[i] = (Ranked){counter->counts[ids[i]], tie, counter->tokens, ids[i]};
    }
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    for (int32_t i = 0; i < count; i++)
        ids[i] = ranked[i].id;
}

int32_t *counter_rank(const Counter *counter, TieOrder ties, int64_t wanted)
{
    int32_t starts[BUCKETS + 1] = {0}, *ids = mem_alloc(counter->counted, sizeof *ids);
    for (int32_t i = 0; i < counter->counted; i++)
        starts[bucket_of(counter->counts[counter->order[i]])]++;
    for (int c = 1; c <= BUCKETS; c++)
        starts[c] += starts[c - 1];
    for (int32_t i = counter->counted - 1; i >= 0; i--)
        ids[--starts[bucket_of(counter->counts[counter->order[i]])]] = counter->order[i];
    for (int c = 0; c < (ties == TIES_AS_SEEN ? 1 : BUCKETS) && starts[c] < wanted; c++)
        if (starts[c + 1] - starts[c] > 1)
            sort_bucket(counter, ties, ids + starts[c], starts[c + 1] - starts[c]);
    return ids;
}
