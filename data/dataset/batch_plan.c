#include "data/dataset/batch_plan.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* What a pair adds to the padded width of a batch. */
static int64_t width_of(const Pair *pair, BatchUnit unit)
{
    return unit == UNIT_TOKENS ? MAX(pair->length[SOURCE] + 2, pair->length[TARGET] + 1) : 1;
}

/* The size of the batch at the start of `pairs`. The pair that takes its cost above the limit opens the next one. */
static size_t first_batch(const Pair *pairs, size_t count, BatchUnit unit, int64_t limit, int multiple)
{
    int64_t width = 0;
    for (size_t size = 1; size <= count; size++) {
        width = MAX(width, width_of(&pairs[size - 1], unit));
        int64_t cost = width * (int64_t)size;
        if (cost < limit)
            continue;
        size_t fitting = size - (cost > limit);
        fitting -= fitting % MAX(multiple, 1);
        if (fitting)
            return fitting;
    }
    return count;
}

static void split_into_batches(BatchPlan *plan, const Pair *pairs, PairRange range, const BatchConfig *config)
{
    while (range.count) {
        size_t size = first_batch(pairs + range.first, range.count, config->unit, config->size, config->multiple);
        RESERVE(plan->batches, plan->capacity, plan->count + 1);
        plan->batches[plan->count++] = (PairRange){range.first, size};
        range = (PairRange){range.first + size, range.count - size};
    }
}

/* Ties are broken by a hash, since qsort's order for them differs between C libraries. */
static int compare_lengths(const void *left, const void *right, void *key)
{
    const Pair *a = left, *b = right;
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (a->length[side] != b->length[side])
            return a->length[side] < b->length[side] ? -1 : 1;
    uint64_t a_rank = random_derive(*(uint64_t *)key, a->start[SOURCE]);
    uint64_t b_rank = random_derive(*(uint64_t *)key, b->start[SOURCE]);
    return (a_rank > b_rank) - (a_rank < b_rank);
}

void plan_training(BatchPlan *plan, Window *window, const BatchConfig *config, Random *random)
{
    plan->count = 0;
    random_shuffle(random, window->pairs, window->pair_count, sizeof(Pair));
    uint64_t tie_key = random_next(random);
    int64_t pool_cost = (int64_t)config->size * MAX(config->pool_factor, 1);
    size_t pool_pairs = config->pool_pairs > 0 ? (size_t)config->pool_pairs : SIZE_MAX;
    for (size_t first = 0, size; first < window->pair_count; first += size) {
        Pair *pool = window->pairs + first;
        size = first_batch(pool, MIN(window->pair_count - first, pool_pairs), config->unit, pool_cost, 1);
        qsort_r(pool, size, sizeof *pool, compare_lengths, &tie_key);
        size_t earlier = plan->count;
        split_into_batches(plan, window->pairs, (PairRange){first, size}, config);
        random_shuffle(random, plan->batches + earlier, plan->count - earlier, sizeof *plan->batches);
    }
}

void plan_in_order(BatchPlan *plan, const Window *window, const BatchConfig *config)
{
    plan->count = 0;
    split_into_batches(plan, window->pairs, (PairRange){0, window->pair_count}, config);
}

void plan_drop_taken(const BatchPlan *plan, Window *window, size_t taken)
{
    for (size_t i = 0; i < MIN(taken, plan->count); i++)
        for (size_t j = 0; j < plan->batches[i].count; j++)
            window->pairs[plan->batches[i].first + j].length[SOURCE] = 0;
    size_t kept = 0;
    for (size_t i = 0; i < window->pair_count; i++)
        if (window->pairs[i].length[SOURCE])
            window->pairs[kept++] = window->pairs[i];
    window->pair_count = kept;
}
