#include "models/network/initialize.h"

#include "core/base/random.h"

#include <math.h>

typedef struct Recipe {
    const Parameters *set;
    float bound;
    bool glorot;
    uint64_t key;
} Recipe;

static float draw(Initial initial, Random *random)
{
    if (initial.kind == INITIAL_CONSTANT)
        return initial.value;
    float unit = random_unit(random);
    if (initial.kind == INITIAL_UNIFORM)
        return initial.value * (2 * unit - 1);
    return sqrtf(-2 * logf(1 - unit)) * cosf(2 * (float)M_PI * random_unit(random));
}

static bool draw_tensor(void *context, const TensorInfo *info, float *values, Error *err)
{
    (void)err;
    const Recipe *recipe = context;
    Initial initial = info->initial;
    if (recipe->glorot && info->rank > 1)
        initial = (Initial){INITIAL_UNIFORM, sqrtf(6 / (float)(info->shape[0] + info->shape[1]))};
    else if (recipe->bound != 0)
        initial = (Initial){INITIAL_UNIFORM, recipe->bound};
    Random random = {random_derive(recipe->key, info - recipe->set->tensors)};
    for (size_t i = 0, size = tensor_info_size(info); i < size; i++)
        values[i] = draw(initial, &random);
    return true;
}

bool model_initialize(Model *model, double bound, bool glorot, uint64_t key, Error *err)
{
    Parameters *set = &model->parameters;
    return parameters_load(set, draw_tensor, &(Recipe){set, (float)bound, glorot, key}, err);
}
