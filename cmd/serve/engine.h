/* One model, with the thread that loads it, runs it and unloads it. No call here waits for any of that. */
#pragma once

#include "cmd/serve/batching.h"
#include "cmd/serve/catalog.h"

typedef struct Engine Engine;

/* It adds to the eventfd `bell` when it has orders to give back, and when a loading at the start ends. */
Engine *engine_start(const ModelEntry *entry, int wake_fd, Error *err);
/* Every order must have been given back. */
void engine_stop(Engine *engine);

/* Loads the model first if need be. */
void engine_take(Engine *engine, TranslateRequest *order);
/* Appends the orders that are over. */
void engine_give_back(Engine *engine, RequestList *orders);
/* An unloading waits until the model is idle, and a new order calls it off. */
void engine_want_loaded(Engine *engine, bool loaded);

typedef struct EngineState {
    bool is_loaded, is_starting; /* the second while a model that is to be there from the start is not */
    bool is_broken;              /* it has run before, and now cannot */
    int slots;
    int64_t loads;
    double seconds_per_byte;
    Activity activity;
} EngineState;

EngineState engine_state(Engine *engine);
/* False if the model was to be there from the start, and failed to load. */
bool engine_check(Engine *engine, Error *err);

/* How many requests at once leave a replica with so many slots room for a surge. */
double concurrency_target(int slots, double sentences_per_request);
