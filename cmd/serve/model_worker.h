/* The worker thread of one model, which loads it, translates with it and unloads it. No call here waits for any of
 * that. */
#pragma once

#include "cmd/serve/batching.h"
#include "cmd/serve/catalog.h"

typedef struct ModelWorker ModelWorker;

/* The worker writes to the eventfd `wake_fd` when it has finished requests, and when a preloading ends. */
ModelWorker *model_worker_start(const ModelEntry *entry, int wake_fd, Error *err);
/* Every request must have been collected. */
void model_worker_stop(ModelWorker *worker);

/* Loads the model first if need be. */
void model_worker_submit(ModelWorker *worker, TranslateRequest *request);
/* Appends the requests that are finished or have failed. */
void model_worker_collect(ModelWorker *worker, RequestList *requests);
/* An unloading waits until the model is idle, and a new request cancels it. */
void model_worker_set_loaded(ModelWorker *worker, bool loaded);

typedef struct WorkerState {
    bool is_loaded, is_starting; /* the second until a preloaded model is ready */
    bool is_broken;              /* it has run before, and now cannot */
    const Error *start_error;    /* NULL unless preloading failed */
    int slots;
    int64_t loads;
    double seconds_per_byte;
    Activity activity;
} WorkerState;

WorkerState model_worker_state(ModelWorker *worker);

/* How many requests at once leave a replica with so many slots room for a surge. */
double concurrency_target(int slots, double sentences_per_request);
