/* What training counts, and the log lines of OpenNMT-py 1.2 that tell of it. */
#pragma once

#include "models/model.h"

typedef struct Statistics {
    double loss, correct;
    int64_t sentences, source_tokens, target_tokens; /* target tokens include </s> */
} Statistics;

void statistics_count(Statistics *statistics, const Batch *batch);
void statistics_add(Statistics *sum, const Statistics *more);
double statistics_perplexity(const Statistics *statistics);
double statistics_accuracy(const Statistics *statistics);

typedef struct Report {
    int64_t step, last_step; /* last_step is 0 where it is not known */
    double next_rate;
    double seconds, seconds_in_all;
} Report;

void report_model(const Model *model);
void report_step(const Statistics *statistics, const Report *report);
