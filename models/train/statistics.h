/* The loss, accuracy and token counts of some batches. */
#pragma once

#include "core/compute/kernels.h"
#include "models/train/metrics/scalars.h"
#include "tokenizers/batch.h"

typedef struct Statistics {
    Totals totals;
    int64_t sentences, source_tokens, target_tokens; /* target tokens include </s> */
} Statistics;

void statistics_count(Statistics *statistics, const Batch *batch);
void statistics_add(Statistics *sum, const Statistics *more);
double statistics_perplexity(const Statistics *statistics);
double statistics_accuracy(const Statistics *statistics);
/* The training metrics of batches that took `seconds`, apart from the learning rate and the GPU's. */
MetricsRecord statistics_record(const Statistics *statistics, int64_t step, double seconds);
