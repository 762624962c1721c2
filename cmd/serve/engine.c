#include "cmd/serve/engine.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/cuda/nvml.h"

#include <math.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* Seconds between attempts to run a broken model. A load balancer sends it no requests that could show it mended. */
enum { PROBE_INTERVAL = 2 };

typedef enum Wish { WISH_NONE, WISH_LOAD, WISH_UNLOAD } Wish;

struct Engine {
    const ModelEntry *entry;
    int wake_fd;
    pthread_t thread;

    /* The thread's own. */
    LoadedTranslator loaded;
    Batching batching;
    RequestList finishing;
    int64_t loads;
    double last_used, last_tried;

    pthread_mutex_t lock; /* over the rest, and never held during work */
    pthread_cond_t wake;
    RequestList inbox, queue;
    int64_t inbox_sentences;
    Wish wish;
    bool stopping, start_failed;
    Error start_error;
    EngineState state;
};

double concurrency_target(int slots, double sentences_per_request)
{
    return MAX(floor(0.7 * slots / MAX(sentences_per_request, 1)), 1);
}

static void unload(Engine *engine)
{
    translator_unload(&engine->loaded);
    engine->batching.translator = NULL;
}

static bool load(Engine *engine, Error *err)
{
    /* One at a time, so that each trial has the machine to itself as far as loading goes. */
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    const ModelEntry *entry = engine->entry;
    Batching *batching = &engine->batching;
    pthread_mutex_lock(&loading);
    const double began = clock_seconds();
    const bool ok = translator_load(&engine->loaded, &entry->options->translator, entry->arguments, err) &&
                    capacity_try(&batching->capacity, engine->loaded.translator, err);
    pthread_mutex_unlock(&loading);
    if (!ok) {
        unload(engine);
        return false;
    }
    /* NVML's first answer is slow, and should not hold up the thread that answers /health. */
    if (engine->loaded.device->is_gpu)
        gpu_usage(engine->loaded.device->gpu);
    batching->translator = engine->loaded.translator;
    engine->loads++;
    log_info("Loaded model %" JSON_INTEGER_FORMAT " on %s in %.1f s. It runs %d sentences at once; to scale on "
             "concurrent requests of one sentence, set a target of %.0f.",
             entry->id, engine->loaded.device->name, clock_seconds() - began, batching->capacity.slots,
             concurrency_target(batching->capacity.slots, 1));
    return true;
}

/* Returns false if a loading failed. */
static bool work(Engine *engine, Wish wish, Error *err)
{
    Batching *batching = &engine->batching;
    engine->last_tried = clock_seconds();
    if (wish == WISH_UNLOAD) {
        if (batching->translator)
            log_info("Unloading model %" JSON_INTEGER_FORMAT ".", engine->entry->id);
        unload(engine);
        return true;
    }
    if (!batching->translator && !load(engine, err)) {
        batching->is_broken |= engine->loads > 0 && entry_is_on_gpu(engine->entry);
        batching_fail_all(batching, err->message);
        engine->last_tried = clock_seconds();
        return false;
    }
    if (batching->is_broken && batching->task_count == 0)
        batching_probe(batching);
    batching_step(batching);
    /* As in OpenNMT-py, a model that loads at the start is not idle before its first request. */
    engine->last_used = engine->entry->preload && batching->activity.sentences == 0 ? INFINITY : clock_seconds();
    return true;
}

/* With the lock. Returns false when it is time to stop, and otherwise takes the new orders and the wish that is due. */
static bool await_work(Engine *engine, Wish *wish)
{
    Batching *batching = &engine->batching;
    const double timeout = engine->entry->timeout, longest_sleep = 3600;
    while (batching->request_count == 0 && STAILQ_EMPTY(&engine->inbox) && !engine->wish && !engine->stopping) {
        const double due = batching->is_broken                    ? engine->last_tried + PROBE_INTERVAL
                           : batching->translator && timeout >= 0 ? engine->last_used + timeout
                                                                  : INFINITY;
        const double left = due - clock_seconds();
        const struct timespec until = seconds_from_now(MIN(MAX(left, 0), longest_sleep));
        if (left <= 0)
            engine->wish = batching->is_broken ? WISH_LOAD : WISH_UNLOAD;
        else
            pthread_cond_timedwait(&engine->wake, &engine->lock, &until);
    }
    for (TranslateRequest *order; (order = STAILQ_FIRST(&engine->inbox));) {
        STAILQ_REMOVE_HEAD(&engine->inbox, link);
        batching_add(batching, order);
    }
    engine->state.activity.waiting += engine->inbox_sentences;
    engine->inbox_sentences = 0;
    *wish = batching->request_count == 0 ? engine->wish : WISH_NONE;
    if (*wish)
        engine->wish = WISH_NONE;
    engine->state.is_loaded &= *wish != WISH_UNLOAD;
    return !engine->stopping;
}

/* With the lock. */
static void publish(Engine *engine)
{
    const Batching *batching = &engine->batching;
    if (engine->state.is_starting || !STAILQ_EMPTY(&engine->finishing))
        eventfd_write(engine->wake_fd, 1);
    STAILQ_CONCAT(&engine->queue, &engine->finishing);
    engine->state = (EngineState){
        .is_loaded = batching->translator != NULL,
        .is_starting = engine->start_failed,
        .is_broken = batching->is_broken,
        .slots = batching->capacity.slots,
        .loads = engine->loads,
        .seconds_per_byte = capacity_seconds_per_byte(&batching->capacity),
        .activity = batching->activity,
    };
}

static void *engine_main(void *argument)
{
    Engine *engine = argument;
    pthread_mutex_lock(&engine->lock);
    for (Wish wish; await_work(engine, &wish);) {
        const bool is_starting = engine->state.is_starting;
        pthread_mutex_unlock(&engine->lock);
        Error err;
        const bool ok = work(engine, wish, &err);
        if (!ok && !is_starting)
            log_line(LOG_ERROR, "Model %" JSON_INTEGER_FORMAT " did not load: %s", engine->entry->id, err.message);
        pthread_mutex_lock(&engine->lock);
        if (!ok && is_starting) {
            engine->start_failed = true;
            engine->start_error = err;
        }
        publish(engine);
    }
    pthread_mutex_unlock(&engine->lock);
    unload(engine);
    return NULL;
}

static void engine_free(Engine *engine)
{
    batching_free(&engine->batching);
    pthread_cond_destroy(&engine->wake);
    pthread_mutex_destroy(&engine->lock);
    free(engine);
}

Engine *engine_start(const ModelEntry *entry, int wake_fd, Error *err)
{
    const ModelOptions *options = entry->options;
    Engine *engine = mem_alloc(1, sizeof *engine);
    engine->entry = entry;
    engine->wake_fd = wake_fd;
    engine->batching = (Batching){.force_target = options->force_target,
                                  .with_links = options->translator.config.align,
                                  .repeatable = options->translator.seed > 0,
                                  .done = &engine->finishing};
    engine->wish = entry->preload ? WISH_LOAD : WISH_NONE;
    engine->state.is_starting = entry->preload;
    STAILQ_INIT(&engine->finishing);
    STAILQ_INIT(&engine->inbox);
    STAILQ_INIT(&engine->queue);
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->wake, NULL);
    const int status = thread_start(&engine->thread, engine_main, engine);
    if (status == 0)
        return engine;
    error_set(err, ERROR_FAILED, "cannot start a thread: %s", strerror(status));
    engine_free(engine);
    return NULL;
}

static void wake_and_unlock(Engine *engine)
{
    pthread_cond_signal(&engine->wake);
    pthread_mutex_unlock(&engine->lock);
}

void engine_stop(Engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->stopping = true;
    wake_and_unlock(engine);
    pthread_join(engine->thread, NULL);
    engine_free(engine);
}

void engine_take(Engine *engine, TranslateRequest *order)
{
    order->work_left = order->work;
    pthread_mutex_lock(&engine->lock);
    STAILQ_INSERT_TAIL(&engine->inbox, order, link);
    engine->inbox_sentences += order->count;
    engine->wish = WISH_NONE;
    wake_and_unlock(engine);
}

void engine_give_back(Engine *engine, RequestList *orders)
{
    pthread_mutex_lock(&engine->lock);
    STAILQ_CONCAT(orders, &engine->queue);
    pthread_mutex_unlock(&engine->lock);
}

void engine_want_loaded(Engine *engine, bool loaded)
{
    pthread_mutex_lock(&engine->lock);
    if (!engine->state.is_starting)
        engine->wish = loaded ? WISH_LOAD : WISH_UNLOAD;
    wake_and_unlock(engine);
}

EngineState engine_state(Engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    EngineState state = engine->state;
    state.is_loaded &= engine->wish != WISH_UNLOAD;
    state.activity.waiting += engine->inbox_sentences;
    pthread_mutex_unlock(&engine->lock);
    return state;
}

bool engine_check(Engine *engine, Error *err)
{
    pthread_mutex_lock(&engine->lock);
    const bool failed = engine->start_failed;
    if (failed)
        *err = engine->start_error;
    pthread_mutex_unlock(&engine->lock);
    return !failed;
}
