/* Groups a shuffle window's pairs into batches of similar length, by OpenNMT-py 1.2's rules. */
#pragma once

#include "core/base/random.h"
#include "data/dataset/batch_config.h"
#include "data/dataset/window.h"

/* A run of neighbouring pairs. */
typedef struct PairRange {
    size_t first, count;
} PairRange;

/* Zero it once, and reuse it. */
typedef struct BatchPlan {
    PairRange *batches;
    size_t count, capacity;
} BatchPlan;

/* Shuffles the window's pairs and splits them into pools. Each pool is sorted by length and split into batches, which
 * are shuffled. */
void plan_training(BatchPlan *plan, Window *window, const BatchConfig *config, Random *random);
void plan_in_order(BatchPlan *plan, const Window *window, const BatchConfig *config);
/* Takes the pairs of the plan's first `taken` batches out of the window, which then needs a new plan. */
void plan_drop_taken(const BatchPlan *plan, Window *window, size_t taken);
