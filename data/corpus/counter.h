/* Tokens, and how often each was seen. */
#pragma once

#include "tokenizers/vocab.h"

typedef struct Counter {
    Vocab *tokens;
    int64_t *counts; /* by id; a token can be known and never counted */
    int32_t *order;  /* the ids that were counted, as they first were */
    int32_t counted;
    size_t counts_capacity, order_capacity;
} Counter;

Counter counter_create(void);
void counter_free(Counter *counter);

/* The token's id, which is new if need be. Counts nothing. */
int32_t counter_enter(Counter *counter, Span token);

/* `times` is positive. */
static inline void counter_count(Counter *counter, int32_t id, int64_t times)
{
    if (counter->counts[id] == 0)
        counter->order[counter->counted++] = id;
    counter->counts[id] += times;
}

void counter_merge(Counter *counter, const Counter *other);
/* Keeps the tokens and their ids. */
void counter_reset(Counter *counter);

typedef enum TieOrder { TIES_BY_SPELLING, TIES_AS_SEEN } TieOrder;

/* The `counted` ids, to be freed. The first `wanted` are the commonest, in order. */
int32_t *counter_rank(const Counter *counter, TieOrder ties, int64_t wanted);
