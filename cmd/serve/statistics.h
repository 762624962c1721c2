/* The server's counters and histograms, and the load gauge for autoscaling. Only the HTTP thread uses them. */
#pragma once

#include "cmd/serve/model_worker.h"
#include "cmd/serve/moving_sum.h"

typedef enum Outcome { OUTCOME_OK, OUTCOME_INVALID, OUTCOME_FAILED, OUTCOME_ABANDONED, OUTCOME_COUNT } Outcome;

typedef enum Refusal {
    REFUSAL_QUEUE,
    REFUSAL_WAIT,
    REFUSAL_CONNECTIONS,
    REFUSAL_STOPPING,
    REFUSAL_SIZE,
    REFUSAL_ACCESS,
    REFUSAL_COUNT
} Refusal;

enum { LATENCY_BOUNDS = 14 };

extern const double latency_bounds[LATENCY_BOUNDS];

typedef struct Histogram {
    int64_t counts[LATENCY_BOUNDS]; /* up to each bound */
    int64_t count;
    double sum;
} Histogram;

void histogram_add(Histogram *histogram, double seconds);

typedef struct ServedModel {
    const ModelEntry *entry;
    ModelWorker *worker;
    MovingSum offered; /* work, whether it was accepted or not */
} ServedModel;

typedef struct Statistics {
    int64_t outcomes[OUTCOME_COUNT], refusals[REFUSAL_COUNT];
    Histogram waiting, latency;
    int64_t offered_requests, offered_sentences;
    int open_requests;
} Statistics;

/* The server at one moment, over all its models. */
typedef struct Snapshot {
    Statistics statistics;
    Activity activity;
    int connections, models_loaded;
    int64_t loads;
    double load; /* the work offered, over the work that full batches would get through */
    double concurrency_target;
    uint64_t gpus; /* a bit for each that holds a model */
} Snapshot;

Snapshot snapshot_take(const Statistics *statistics, ServedModel *models, int count, int connections);
