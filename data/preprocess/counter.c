#include "data/preprocess/counter.h"

#include "core/memory.h"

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

int32_t counter_enter(Counter *counter, Span token)
{
    int32_t id = vocab_add(counter->tokens, token);
    RESERVE(counter->counts, counter->counts_capacity, (size_t)id + 1);
    RESERVE(counter->order, counter->order_capacity, (size_t)id + 1);
    return id;
}

void counter_merge(Counter *counter, const Counter *other)
{
    for (int32_t i = 0; i < other->counted; i++) {
        int32_t id = other->order[i];
        counter_count(counter, counter_enter(counter, vocab_token(other->tokens, id)), other->counts[id]);
    }
}

void counter_reset(Counter *counter)
{
    while (counter->counted)
        counter->counts[counter->order[--counter->counted]] = 0;
}

typedef struct Ranked {
    int64_t count;
    Span spelling; /* empty where it does not count */
    int32_t place;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    int order = span_compare(a->spelling, b->spelling);
    return order ? order : a->place - b->place;
}

int32_t *counter_rank(const Counter *counter, TieOrder ties)
{
    Ranked *ranked = mem_alloc(counter->counted, sizeof *ranked);
    for (int32_t i = 0; i < counter->counted; i++) {
        int32_t id = counter->order[i];
        ranked[i] =
            (Ranked){counter->counts[id], ties == TIES_BY_SPELLING ? vocab_token(counter->tokens, id) : (Span){0}, i};
    }
    qsort(ranked, counter->counted, sizeof *ranked, compare_ranked);
    int32_t *ids = mem_alloc(counter->counted, sizeof *ids);
    for (int32_t i = 0; i < counter->counted; i++)
        ids[i] = counter->order[ranked[i].place];
    free(ranked);
    return ids;
}
