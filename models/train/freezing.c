#include "models/train/freezing.h"

#include "models/train/optimizer.h"

static bool is_frozen(const char *tensor, const Frozen *frozen)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const char *stack = side == SOURCE ? "encoder." : "decoder.";
        if (strncmp(tensor, stack, strlen(stack)) == 0)
            return strstr(tensor, ".embeddings.") ? frozen->embeddings[side] : frozen->layers[side];
    }
    return false;
}

static void zero_frozen(const Parameters *set, float *block)
{
    for (int i = 0; block && i < set->tensor_count; i++) {
        const Parameter *parameter = set->placements[i].parameter;
        if (parameter && parameter->frozen && set->placements[i].first_row == 0 && set->tensors[i].tied_to < 0)
            set->device->kernels->zero(set->device, block + (parameter->gradient - set->gradient),
                                       (size_t)parameter->rows * parameter->columns * sizeof *block);
    }
}

void freeze(Optimizer *optimizer, const Frozen *frozen)
{
    Parameters *set = &optimizer->model->parameters;
    for (int i = 0; i < set->tensor_count; i++)
        if (!set->tensors[i].constant && is_frozen(set->tensors[i].name, frozen))
            ((Parameter *)set->placements[i].parameter)->frozen = true;
    zero_frozen(set, optimizer->first_moment);
    zero_frozen(set, optimizer->second_moment);
}

void discard_frozen_gradients(const Optimizer *optimizer)
{
    const Model *model = optimizer->model;
    const Parameters *set = &model->parameters;
    zero_frozen(set, set->gradient);
    /* Marian's decoder starts from zeros, for which <pad>'s row stands. CTranslate2's converter takes that for granted.
     */
    if (model->config.start_with_pad) {
        const Parameter *table = model->embeddings[TARGET];
        set->device->kernels->zero(set->device, table->gradient + (size_t)model->start_id * table->columns,
                                   table->columns * sizeof *table->gradient);
    }
}
