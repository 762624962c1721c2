#include "models/train/defaults.h"

#include "core/base/log.h"

#include <stdio.h>

bool defaults_given(const TrainDefaults *defaults, const char *name)
{
    return defaults->is_given(defaults->options, name);
}

void defaults_set(TrainDefaults *defaults, const char *name, const char *value)
{
    if (defaults_given(defaults, name))
        return;
    defaults->set(defaults->options, name, value);
    buffer_printf(&defaults->chosen, strcmp(value, "true") == 0 ? " -%s" : " -%s %s", name, value);
}

void defaults_set_number(TrainDefaults *defaults, const char *name, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    defaults_set(defaults, name, text);
}

void defaults_log(TrainDefaults *defaults, const char *heading)
{
    if (defaults->chosen.size)
        log_info("%s%s", heading, defaults->chosen.data);
    buffer_free(&defaults->chosen);
}

bool defaults_run_by_time(const TrainDefaults *defaults)
{
    return defaults->config->time_budget > 0 && defaults->dataset && dataset_has_validation(defaults->dataset);
}

static int64_t size_of_corpora(const Dataset *dataset, BatchUnit unit, bool validation)
{
    int count;
    const Corpus *corpora = dataset_corpora(dataset, &count);
    int64_t size = 0;
    for (const Corpus *corpus = corpora; corpus < corpora + count; corpus++)
        if (validation ? corpus->validation : !corpus->validation && corpus->weight)
            size += unit == UNIT_TOKENS ? corpus->tokens / SIDE_COUNT : corpus->pairs;
    return size;
}

int64_t training_size(const Dataset *dataset, BatchUnit unit)
{
    return size_of_corpora(dataset, unit, false);
}

int64_t validation_size(const Dataset *dataset, BatchUnit unit)
{
    return size_of_corpora(dataset, unit, true);
}
