/* Batches the items of concurrent requests through one translator. Each request is a source for the scheduler, which
 * shares the batches fairly among them. One thread at a time may use it. */
#pragma once

#include "cmd/serve/capacity.h"
#include "cmd/serve/request.h"
#include "models/translate/scheduler.h"

/* For the metrics. */
typedef struct Activity {
    int64_t waiting, running;                        /* as in SchedulerStats */
    int64_t sentences, source_tokens, target_tokens; /* of the finished items */
    double busy_seconds;
} Activity;

typedef struct Batching {
    Scheduler scheduler; /* its translator is NULL while the model is not loaded */
    bool force_target, with_links;
    bool repeatable;   /* sampling draws the same for the same request */
    RequestList *done; /* where requests go that are finished, failed or abandoned */
    Activity activity;
    Capacity capacity;
    bool is_broken; /* a step failed, and no probe has succeeded since */
    uint64_t items_read;
} Batching;

void batching_add(Batching *batching, TranslateRequest *request);
/* One step of the scheduler. A failure fails the requests that had a sentence in it. */
void batching_step(Batching *batching);
/* While the translator is empty: tries one step on a short text, and sets is_broken. */
void batching_probe(Batching *batching);
