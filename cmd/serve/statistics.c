#include "cmd/serve/statistics.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

const double latency_bounds[LATENCY_BOUNDS] = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120};

void histogram_add(Histogram *histogram, double seconds)
{
    for (int i = 0; i < LATENCY_BOUNDS; i++)
        histogram->counts[i] += seconds <= latency_bounds[i];
    histogram->count++;
    histogram->sum += seconds;
}

static void add_activity(Activity *sum, const Activity *activity)
{
    sum->waiting += activity->waiting;
    sum->running += activity->running;
    sum->sentences += activity->sentences;
    sum->source_tokens += activity->source_tokens;
    sum->target_tokens += activity->target_tokens;
    sum->busy_seconds += activity->busy_seconds;
}

Snapshot snapshot_take(const Statistics *statistics, ServedModel *models, int count, int connections)
{
    Snapshot snapshot = {*statistics, .connections = connections};
    const double now = clock_seconds();
    int slots = 0;
    for (ServedModel *model = models; model < models + count; model++) {
        const WorkerState state = model_worker_state(model->worker);
        const int gpu = device_options_gpu(&model->entry->options->translator.devices);
        add_activity(&snapshot.activity, &state.activity);
        snapshot.models_loaded += state.is_loaded;
        snapshot.loads += state.loads;
        snapshot.load += moving_sum_rate(&model->offered, now) * state.seconds_per_byte;
        slots = MAX(slots, state.slots);
        if (state.loads > 0 && gpu >= 0 && gpu < 64)
            snapshot.gpus |= (uint64_t)1 << gpu;
    }
    snapshot.concurrency_target =
        concurrency_target(slots, (double)statistics->offered_sentences / (double)MAX(statistics->offered_requests, 1));
    return snapshot;
}
