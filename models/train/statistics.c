#include "models/train/statistics.h"

#include <math.h>

void statistics_count(Statistics *statistics, const Batch *batch)
{
    statistics->sentences += batch->side[TARGET].count;
    statistics->source_tokens += sentences_tokens(&batch->side[SOURCE]);
    statistics->target_tokens += sentences_tokens(&batch->side[TARGET]) + batch->side[TARGET].count;
}

void statistics_add(Statistics *sum, const Statistics *more)
{
    sum->totals.loss += more->totals.loss;
    sum->totals.correct += more->totals.correct;
    sum->sentences += more->sentences;
    sum->source_tokens += more->source_tokens;
    sum->target_tokens += more->target_tokens;
}

static double cross_entropy(const Statistics *statistics)
{
    return statistics->totals.loss / (double)statistics->target_tokens;
}

double statistics_perplexity(const Statistics *statistics)
{
    return exp(fmin(cross_entropy(statistics), 100));
}

double statistics_accuracy(const Statistics *statistics)
{
    return 100 * statistics->totals.correct / (double)statistics->target_tokens;
}

MetricsRecord statistics_record(const Statistics *statistics, int64_t step, double seconds)
{
    MetricsRecord record = metrics_record_empty(step, false);
    record.values[SCALAR_TRAIN_LOSS] = cross_entropy(statistics);
    record.values[SCALAR_TRAIN_PERPLEXITY] = statistics_perplexity(statistics);
    record.values[SCALAR_TRAIN_ACCURACY] = statistics_accuracy(statistics);
    record.values[SCALAR_SOURCE_SPEED] = (double)statistics->source_tokens / seconds;
    record.values[SCALAR_TARGET_SPEED] = (double)statistics->target_tokens / seconds;
    return record;
}
