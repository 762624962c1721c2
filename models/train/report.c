#include "models/train/report.h"

#include "core/base/log.h"
#include "core/compute/nvml.h"

#include <inttypes.h>
#include <math.h>

void report_model(const Model *model)
{
    const Parameters *set = &model->parameters;
    size_t sizes[SIDE_COUNT] = {0};
    for (const TensorInfo *info = set->tensors; info < set->tensors + set->tensor_count; info++)
        if (tensor_is_parameter(info))
            sizes[info->component <= COMPONENT_ENCODER ? SOURCE : TARGET] += tensor_info_size(info);
    log_info("encoder: %zu", sizes[SOURCE]);
    log_info("decoder: %zu", sizes[TARGET]);
    log_info("* number of parameters: %zu", sizes[SOURCE] + sizes[TARGET]);
}

void report_start(const Device *device, RankInfo rank_info, DataType precision)
{
    Error missing = {0};
    const char *openblas = !device->is_gpu && precision == TYPE_F32 ? device_openblas(device, &missing) : NULL;
    if (device->is_gpu)
        log_info("Starting training on GPU: [%d] (%s), multiplying in %s", device->gpu, device->name,
                 type_name(precision));
    else
        log_info("Starting training on CPU (%s), multiplying in %s%s%s", device->name, type_name(precision),
                 openblas ? " with " : "", openblas ? openblas : "");
    if (missing.message[0])
        log_info("Training would be faster with OpenBLAS: %s", missing.message);
    if (rank_info.ranks > 1)
        log_info("That is rank 0 of %d, on %d host%s. Each rank adds -accum_count batches to a step.", rank_info.ranks,
                 rank_info.hosts, rank_info.hosts == 1 ? "" : "s");
}

void report_gpu(const Device *device, MetricsRecord *record)
{
    const GpuUsage usage = gpu_usage(device->gpu);
    const UsageText text = gpu_usage_text(usage);
    if (text.text[0])
        log_info("GPU %d: %s", usage.gpu, text.text);
    if (usage.has_utilization)
        record->values[SCALAR_GPU_UTILIZATION] = usage.utilization;
    if (usage.total)
        record->values[SCALAR_GPU_MEMORY] = round((double)usage.used / 1e6);
}

static double score_of(const Validation *validation, Metric metric)
{
    return metric == METRIC_BLEU       ? validation->bleu
           : metric == METRIC_ACCURACY ? validation->accuracy
                                       : validation->perplexity;
}

/* A score that is not a number is worse than any other. */
static bool is_worse(double score, double original, Metric metric)
{
    return isnan(score) || (metric == METRIC_PERPLEXITY ? score > original : score < original);
}

void report_against_original(const Validation *history, int count, const CheckpointStoreConfig *store)
{
    static const char *const names[] = {
        [METRIC_PERPLEXITY] = "perplexity", [METRIC_ACCURACY] = "accuracy", [METRIC_BLEU] = "BLEU"};
    const Metric metric = store->best_metric;
    const Validation *best = validation_best(history, count, metric);
    if (!best || count < 2 || history[0].step != 0)
        return;
    const double original = score_of(history, metric), last = score_of(&history[count - 1], metric);
    const bool ends_worse = is_worse(last, original, metric);
    if (best == history) {
        log_warning("The result is %s than the original: validation %s went from %g to %g, and no step did better. "
                    "Keep the original, or try more data or a lower -learning_rate.",
                    ends_worse ? "worse" : "no better", names[metric], original, last);
        return;
    }
    log_info("Fine-tuning took validation %s from %g to %g, at step %" PRId64 ".", names[metric], original,
             score_of(best, metric), best->step);
    if (ends_worse)
        log_warning("The last step is worse than the original, with %g.", last);
}

void report_early_stop(const Validation *history, int count, const CheckpointStoreConfig *store)
{
    const Validation *best = validation_best(history, count, store->best_metric);
    if (best)
        log_info("Best model found at step %" PRId64, best->step);
}

static bool log_checkpoint_path(const CheckpointStore *store, int64_t step, const char *message)
{
    AUTO_FREE char *path = store_locate(store, step);
    if (path)
        log_info("%s %s", message, path);
    return path != NULL;
}

void report_best(const Validation *history, int count, int64_t last_step, bool always, const CheckpointStore *store)
{
    const Validation *best = validation_best(history, count, store_config(store)->best_metric);
    if (always && !(best && log_checkpoint_path(store, best->step, "Translate with the best checkpoint: -model")))
        log_checkpoint_path(store, last_step, "Translate with the last checkpoint: -model");
    else if (!always && best && history[0].step == 0)
        log_checkpoint_path(store, best->step, "The best model is");
}
