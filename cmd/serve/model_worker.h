/* One model, with the thread that loads it, runs it and unloads it. No call here waits for any of that. */
#pragma once

#include "cmd/serve/batching.h"
#include "cmd/serve/catalog.h"

typedef struct ModelWorker ModelWorker;

/* It adds to the eventfd `bell` when it has orders to give back, and when a loading at the start ends. */
ModelWorker *model_worker_start(const ModelEntry *entry, int wake_fd, Error *err);
/* Every order must have been given back. */
void model_worker_stop(ModelWorker *worker);

/* Loads the model first if need be. */
void model_worker_submit(ModelWorker *worker, TranslateRequest *request);
/* Appends the orders that are over. */
void model_worker_collect(ModelWorker *worker, RequestList *requests);
/* An unloading waits until the model is idle, and a new order calls it off. */
void model_worker_set_loaded(ModelWorker *worker, bool loaded);

typedef struct WorkerState {
    bool is_loaded, is_starting; /* the second while a model that is to be there from the start is not */
    bool is_broken;              /* it has run before, and now cannot */
    int slots;
    int64_t loads;
    double seconds_per_byte;
    Activity activity;
} WorkerState;

WorkerState model_worker_state(ModelWorker *worker);
/* False if the model was to be there from the start, and failed to load. */
bool model_worker_check_start(ModelWorker *worker, Error *err);

/* How many requests at once leave a replica with so many slots room for a surge. */
double concurrency_target(int slots, double sentences_per_request);
