/* Random initialisation of a new model's weights. */
#include "models/network/model.h"

#include "core/base/random.h"

#include <math.h>

typedef struct InitConfig {
    const Parameters *set;
    float bound;
    bool glorot;
    uint64_t key;
} InitConfig;

static float sample(Initial initial, Random *random)
{
    if (initial.kind == INITIAL_CONSTANT)
        return initial.value;
    float unit = random_unit(random);
    if (initial.kind == INITIAL_UNIFORM)
        return initial.value * (2 * unit - 1);
    return sqrtf(-2 * logf(1 - unit)) * cosf(2 * (float)M_PI * random_unit(random));
}

static bool initialize_tensor(void *context, const TensorInfo *info, float *values, Error *err)
{
    (void)err;
    const InitConfig *config = context;
    Initial initial = info->initial;
    if (config->glorot && info->rank > 1)
        initial = (Initial){INITIAL_UNIFORM, sqrtf(6 / (float)(info->shape[0] + info->shape[1]))};
    else if (config->bound != 0)
        initial = (Initial){INITIAL_UNIFORM, config->bound};
    Random random = {random_derive(config->key, info - config->set->tensors)};
    for (size_t i = 0, size = tensor_info_size(info); i < size; i++)
        values[i] = sample(initial, &random);
    return true;
}

bool model_initialize(Model *model, double bound, bool glorot, uint64_t key, Error *err)
{
    Parameters *set = &model->parameters;
    return parameters_load(set, initialize_tensor, &(InitConfig){set, (float)bound, glorot, key}, err);
}
