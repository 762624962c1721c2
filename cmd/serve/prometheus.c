#include "cmd/serve/prometheus.h"

#include "core/base/words.h"
#include "core/compute/nvml.h"

#include <inttypes.h>

static void append_header(Buffer *text, const char *name, const char *type, const char *help)
{
    buffer_printf(text, "# HELP ferry_%s %s\n# TYPE ferry_%s %s\n", name, help, name, type);
}

static void gauge(Buffer *text, const char *name, double value, const char *help)
{
    append_header(text, name, "gauge", help);
    buffer_printf(text, "ferry_%s %.6g\n", name, value);
}

static void counter(Buffer *text, const char *name, double value, const char *help)
{
    append_header(text, name, "counter", help);
    buffer_printf(text, "ferry_%s %.15g\n", name, value);
}

/* `values` has a word for each count. */
static void counters(Buffer *text, const char *name, const char *label, const char *values, const int64_t *counts,
                     int count, const char *help)
{
    append_header(text, name, "counter", help);
    for (int i = 0; i < count; i++)
        buffer_printf(text, "ferry_%s{%s=\"%.*s\"} %" PRId64 "\n", name, label, SPAN_ARGS(words_at(values, i)),
                      counts[i]);
}

static void histogram(Buffer *text, const char *name, const Histogram *times, const char *help)
{
    append_header(text, name, "histogram", help);
    for (int i = 0; i < LATENCY_BOUNDS; i++)
        buffer_printf(text, "ferry_%s_bucket{le=\"%g\"} %" PRId64 "\n", name, latency_bounds[i], times->counts[i]);
    buffer_printf(text, "ferry_%s_bucket{le=\"+Inf\"} %" PRId64 "\nferry_%s_sum %.6f\nferry_%s_count %" PRId64 "\n",
                  name, times->count, name, times->sum, name, times->count);
}

static void gpu_gauge(Buffer *text, const char *name, Buffer *samples, const char *help)
{
    if (samples->size > 0)
        append_header(text, name, "gauge", help);
    buffer_append(text, buffer_span(samples));
    buffer_free(samples);
}

static void append_gpus(Buffer *text, uint64_t gpus)
{
    Buffer busy = {0}, used = {0}, total = {0};
    for (int gpu = 0; gpus; gpu++, gpus >>= 1) {
        const GpuUsage usage = gpus & 1 ? gpu_usage(gpu) : (GpuUsage){0};
        if (usage.has_utilization)
            buffer_printf(&busy, "ferry_gpu_utilization_ratio{gpu=\"%d\"} %g\n", gpu, usage.utilization / 100.0);
        if (usage.total > 0) {
            buffer_printf(&used, "ferry_gpu_memory_used_bytes{gpu=\"%d\"} %zu\n", gpu, usage.used);
            buffer_printf(&total, "ferry_gpu_memory_bytes{gpu=\"%d\"} %zu\n", gpu, usage.total);
        }
    }
    gpu_gauge(text, "gpu_utilization_ratio", &busy, "Share of the time in which some kernel ran, from NVML.");
    gpu_gauge(text, "gpu_memory_used_bytes", &used, "The GPU's memory that is in use, by any program.");
    gpu_gauge(text, "gpu_memory_bytes", &total, "All of the GPU's memory.");
}

void prometheus_append(Buffer *text, const Snapshot *snapshot)
{
    const Statistics *statistics = &snapshot->statistics;
    const Activity *activity = &snapshot->activity;
    gauge(text, "load", snapshot->load, "Work offered, refused work included, over what this replica can do.");
    gauge(text, "concurrency_target", snapshot->concurrency_target,
          "A target for concurrent requests, at the mean size of those so far.");
    gauge(text, "queued_sentences", (double)activity->waiting, "Sentences that wait for a slot.");
    gauge(text, "running_sentences", (double)activity->running, "Sentences that are being translated.");
    gauge(text, "open_requests", statistics->open_requests, "Requests that were accepted and are not yet answered.");
    gauge(text, "connections", snapshot->connections, "Open connections.");
    gauge(text, "loaded_models", snapshot->models_loaded, "Models in memory.");
    counter(text, "model_loads_total", (double)snapshot->loads, "Times that a model was loaded.");
    counters(text, "requests_total", "outcome", "ok invalid failed abandoned", statistics->outcomes, OUTCOME_COUNT,
             "Requests for translation that were not refused.");
    counters(text, "refusals_total", "reason", "queue wait connections stopping size access", statistics->refusals,
             REFUSAL_COUNT, "Requests that a limit or a guard turned away.");
    counter(text, "sentences_total", (double)activity->sentences, "Sentences translated.");
    counters(text, "tokens_total", "side", "source target",
             (int64_t[]){activity->source_tokens, activity->target_tokens}, SIDE_COUNT,
             "Tokens of those sentences, and of their best translations.");
    counter(text, "busy_seconds_total", activity->busy_seconds, "Time spent translating, with batches of any size.");
    histogram(text, "wait_seconds", &statistics->waiting, "From a request's arrival until its first sentence runs.");
    histogram(text, "request_seconds", &statistics->latency, "From a request's arrival until its reply is ready.");
    append_gpus(text, snapshot->gpus);
}
