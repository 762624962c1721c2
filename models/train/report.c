#include "models/train/report.h"

#include "core/log.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void statistics_count(Statistics *statistics, const Batch *batch)
{
    statistics->sentences += batch->side[TARGET].count;
    statistics->source_tokens += sentences_tokens(&batch->side[SOURCE]);
    statistics->target_tokens += sentences_tokens(&batch->side[TARGET]) + batch->side[TARGET].count;
}

void statistics_add(Statistics *sum, const Statistics *more)
{
    sum->loss += more->loss;
    sum->correct += more->correct;
    sum->sentences += more->sentences;
    sum->source_tokens += more->source_tokens;
    sum->target_tokens += more->target_tokens;
}

static double cross_entropy(const Statistics *statistics)
{
    return statistics->loss / (double)statistics->target_tokens;
}

double statistics_perplexity(const Statistics *statistics)
{
    return exp(fmin(cross_entropy(statistics), 100));
}

double statistics_accuracy(const Statistics *statistics)
{
    return 100 * statistics->correct / (double)statistics->target_tokens;
}

void report_model(const Model *model)
{
    const Parameters *set = &model->parameters;
    size_t sizes[SIDE_COUNT] = {0};
    for (const TensorInfo *info = set->tensors; info < set->tensors + set->tensor_count; info++)
        if (!info->constant && info->tied_to < 0)
            sizes[strncmp(info->name, "encoder.", strlen("encoder.")) == 0 ? SOURCE : TARGET] += tensor_info_size(info);
    log_info("encoder: %zu", sizes[SOURCE]);
    log_info("decoder: %zu", sizes[TARGET]);
    log_info("* number of parameters: %zu", sizes[SOURCE] + sizes[TARGET]);
}

void report_step(const Statistics *statistics, const Report *report)
{
    char last_step[24] = "";
    if (report->last_step)
        snprintf(last_step, sizeof last_step, "/%5" PRId64, report->last_step);
    log_info("Step %2" PRId64 "%s; acc: %6.2f; ppl: %5.2f; xent: %4.2f; lr: %7.5f; %3.0f/%3.0f tok/s; %6.0f sec",
             report->step, last_step, statistics_accuracy(statistics), statistics_perplexity(statistics),
             cross_entropy(statistics), report->next_rate, (double)statistics->source_tokens / report->seconds,
             (double)statistics->target_tokens / report->seconds, report->seconds_in_all);
}
