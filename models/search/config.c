#include "models/search/config.h"

#include "core/base/memory.h"
#include "models/network/spec.h"

#include <math.h>

bool search_defaults_exist(const SearchDefaults *defaults)
{
    return defaults->beam_size || defaults->has_penalty;
}

void search_defaults_update(SearchDefaults *defaults, const SearchDefaults *newer)
{
    const int beam_size = newer->beam_size ? newer->beam_size : defaults->beam_size;
    if (newer->has_penalty)
        *defaults = *newer;
    defaults->beam_size = beam_size;
}

bool search_config_check(const SearchConfig *config, Error *err)
{
    if (config->beam_size > 0 && config->n_best > config->beam_size)
        return fail_usage(err, "-n_best %d is more than -beam_size %d; raise -beam_size", config->n_best,
                          config->beam_size);
    if (config->max_length > 0 && config->min_length > config->max_length)
        return fail_usage(err, "-min_length %d is more than -max_length %d", config->min_length, config->max_length);
    return true;
}

bool search_samples(const SearchConfig *config)
{
    return config->top_k < 0 || config->top_k > 1 || config->top_p > 0;
}

int search_length_limit(const SearchConfig *config, int source_length)
{
    int limit = config->max_length > 0 ? config->max_length : MAX_POSITIONS;
    if (config->max_length_ratio > 0)
        limit = (int)fmin(limit, config->max_length_ratio * source_length + 5);
    else if (config->max_length == 0)
        limit = MIN(limit, 3 * source_length + 10);
    return MAX(limit, config->min_length);
}

float search_length_penalty(const SearchConfig *config, int length)
{
    switch (config->length_penalty) {
    case PENALTY_WU:
        return (float)pow((5 + length) / 6.0, config->alpha);
    case PENALTY_AVERAGE:
    case PENALTY_PATIENT_AVERAGE:
        return (float)length;
    default:
        return 1;
    }
}
