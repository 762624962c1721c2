/* Estimates a model's throughput with full batches, also while they are not full. Request admission and the load gauge
 * use it.
 *
 * A sentence costs far more alone than in a batch, so a server is always busy long before it is saturated, and its
 * present speed says little of its best. The cost of a byte of source text is therefore estimated as
 *
 *     search steps per byte  x  seconds per sentence and step in a full batch.
 *
 * The first factor comes from all traffic. The second comes from a benchmark at loading, and then from the steps during
 * which other sentences had to wait. */
#pragma once

#include "models/translate/translator.h"

/* A ratio of two exponentially decaying sums. */
typedef struct MovingRatio {
    double numerator, denominator;
} MovingRatio;

typedef struct Capacity {
    MovingRatio steps_per_byte, seconds_per_step;
    int slots; /* how many short sentences run at once */
} Capacity;

/* Runs the benchmark, which also warms the translator up, and leaves it empty. Estimates from real traffic are kept. */
bool capacity_measure(Capacity *capacity, Translator *translator, Error *err);
void capacity_record_item(Capacity *capacity, int64_t bytes, int64_t steps);
void capacity_record_full_step(Capacity *capacity, int running, double seconds);
/* 0 before capacity_measure. */
double capacity_seconds_per_byte(const Capacity *capacity);
