#include "models/train/metrics/scalars.h"

#include <math.h>
#include <stddef.h>

const ScalarInfo scalar_info[SCALAR_COUNT] = {
    [SCALAR_TRAIN_LOSS] = {"train_loss", "None", "progress/xent"},
    [SCALAR_TRAIN_PERPLEXITY] = {"train_perplexity", "None", "progress/ppl"},
    [SCALAR_TRAIN_ACCURACY] = {"train_accuracy", "Percent", "progress/accuracy"},
    [SCALAR_LEARNING_RATE] = {"learning_rate", "None", "progress/lr"},
    [SCALAR_SOURCE_SPEED] = {"source_tokens_per_second", "Count/Second", NULL},
    [SCALAR_TARGET_SPEED] = {"target_tokens_per_second", "Count/Second", "progress/tgtper"},
    [SCALAR_GPU_UTILIZATION] = {"gpu_utilization", "Percent", "gpu/utilization"},
    [SCALAR_GPU_MEMORY] = {"gpu_memory_used", "Megabytes", "gpu/memory_used"},
    [SCALAR_VALID_LOSS] = {"valid_loss", "None", "valid/xent"},
    [SCALAR_VALID_PERPLEXITY] = {"valid_perplexity", "None", "valid/ppl"},
    [SCALAR_VALID_ACCURACY] = {"valid_accuracy", "Percent", "valid/accuracy"},
    [SCALAR_VALID_BLEU] = {"valid_bleu", "None", "valid/BLEU"},
};

MetricsRecord metrics_record_empty(int64_t step, bool is_validation)
{
    MetricsRecord record = {step, is_validation};
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        record.values[scalar] = NAN;
    return record;
}

MetricsRecord metrics_record_of_validation(const Validation *validation)
{
    MetricsRecord record = metrics_record_empty(validation->step, true);
    record.values[SCALAR_VALID_LOSS] = log(validation->perplexity);
    record.values[SCALAR_VALID_PERPLEXITY] = validation->perplexity;
    record.values[SCALAR_VALID_ACCURACY] = validation->accuracy;
    if (validation->has_bleu)
        record.values[SCALAR_VALID_BLEU] = validation->bleu;
    return record;
}
