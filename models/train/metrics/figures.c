#include "models/train/metrics/figures.h"

#include <math.h>
#include <stddef.h>

const FigureInfo figure_info[FIGURE_COUNT] = {
    [FIGURE_TRAIN_LOSS] = {"train_loss", "None", "progress/xent"},
    [FIGURE_TRAIN_PERPLEXITY] = {"train_perplexity", "None", "progress/ppl"},
    [FIGURE_TRAIN_ACCURACY] = {"train_accuracy", "Percent", "progress/accuracy"},
    [FIGURE_LEARNING_RATE] = {"learning_rate", "None", "progress/lr"},
    [FIGURE_SOURCE_SPEED] = {"source_tokens_per_second", "Count/Second", NULL},
    [FIGURE_TARGET_SPEED] = {"target_tokens_per_second", "Count/Second", "progress/tgtper"},
    [FIGURE_GPU_UTILIZATION] = {"gpu_utilization", "Percent", "gpu/utilization"},
    [FIGURE_GPU_MEMORY] = {"gpu_memory_used", "Megabytes", "gpu/memory_used"},
    [FIGURE_VALID_LOSS] = {"valid_loss", "None", "valid/xent"},
    [FIGURE_VALID_PERPLEXITY] = {"valid_perplexity", "None", "valid/ppl"},
    [FIGURE_VALID_ACCURACY] = {"valid_accuracy", "Percent", "valid/accuracy"},
    [FIGURE_VALID_BLEU] = {"valid_bleu", "None", "valid/BLEU"},
};

Reading reading_empty(int64_t step, bool is_validation)
{
    Reading reading = {step, is_validation};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        reading.values[figure] = NAN;
    return reading;
}

Reading reading_of_validation(const Validation *validation)
{
    Reading reading = reading_empty(validation->step, true);
    reading.values[FIGURE_VALID_LOSS] = log(validation->perplexity);
    reading.values[FIGURE_VALID_PERPLEXITY] = validation->perplexity;
    reading.values[FIGURE_VALID_ACCURACY] = validation->accuracy;
    if (validation->has_bleu)
        reading.values[FIGURE_VALID_BLEU] = validation->bleu;
    return reading;
}
