/* What a model could do if its batches were full, known even while they are not.
 *
 * A sentence costs far more alone than in a batch, so a server is busy all the time long before it is full, and
 * its present speed says little of its best. A byte of source text is therefore priced as
 *
 *     steps that it keeps a slot for  x  seconds that a slot's step takes in a full batch.
 *
 * The first factor comes from all traffic. The second comes from a trial at loading, and then from the steps during
 * which other sentences had to wait. */
#pragma once

#include "models/translate/translator.h"

/* A ratio of two sums that forget. */
typedef struct MovingRatio {
    double numerator, denominator;
} MovingRatio;

typedef struct Capacity {
    MovingRatio steps_per_byte, seconds_per_step;
    int slots; /* the short sentences that run at once */
} Capacity;

/* Runs the trial, which also warms the translator up, and leaves it empty. What traffic has taught is kept. */
bool capacity_measure(Capacity *capacity, Translator *translator, Error *err);
void capacity_record_item(Capacity *capacity, int64_t bytes, int64_t steps);
void capacity_record_full_step(Capacity *capacity, int running, double seconds);
/* 0 before the trial. */
double capacity_seconds_per_byte(const Capacity *capacity);
