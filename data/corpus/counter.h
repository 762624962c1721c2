/* Counts how often each token occurs. */
#pragma once

#include "tokenizers/vocab.h"

typedef struct Counter {
    Vocab *tokens;
    int64_t *counts; /* by id; a token can be known and never counted */
    int32_t *order;  /* the ids with a count, in order of first occurrence */
    int32_t counted;
    size_t counts_capacity, order_capacity;
} Counter;

Counter counter_create(void);
void counter_free(Counter *counter);

/* Returns the token's id, adding the token if it is new. Its count does not change. */
int32_t counter_intern(Counter *counter, Span token);

/* `times` is positive. */
static inline void counter_add(Counter *counter, int32_t id, int64_t times)
{
    if (counter->counts[id] == 0)
        counter->order[counter->counted++] = id;
    counter->counts[id] += times;
}

void counter_merge(Counter *counter, const Counter *other);
/* Zeroes the counts, and keeps the tokens and their ids. */
void counter_reset(Counter *counter);

typedef enum TieOrder { TIES_BY_SPELLING, TIES_AS_SEEN } TieOrder;

/* Returns the `counted` ids, to be freed. The first `wanted` are sorted by falling count. */
int32_t *counter_rank(const Counter *counter, TieOrder ties, int64_t wanted);
