#include "cmd/serve/model_worker.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/compute/nvml.h"

#include <math.h>
#include <sys/eventfd.h>

/* Seconds between probes of a broken model. A load balancer sends it no requests, so nothing else would show that it
 * works again. */
enum { PROBE_INTERVAL = 2 };

typedef enum LoadCommand { COMMAND_NONE, COMMAND_LOAD, COMMAND_UNLOAD } LoadCommand;

struct ModelWorker {
    const ModelEntry *entry;
    int wake_fd;
    pthread_t thread;

    /* Only the worker thread uses these. */
    LoadedTranslator loaded;
    Batching batching;
    RequestList finishing;
    int64_t loads;
    double last_used, last_tried;

    pthread_mutex_t lock; /* guards the members below, and is never held during work */
    pthread_cond_t wake;
    RequestList submitted, finished;
    int64_t submitted_sentences;
    LoadCommand command;
    bool stopping;
    Error start_error; /* written once, before `state` points to it */
    WorkerState state;
};

double concurrency_target(int slots, double sentences_per_request)
{
    return MAX(floor(0.7 * slots / MAX(sentences_per_request, 1)), 1);
}

static void unload(ModelWorker *worker)
{
    translator_unload(&worker->loaded);
    worker->batching.scheduler.translator = NULL;
}

static bool load(ModelWorker *worker, Error *err)
{
    /* Models load one at a time, so that no other loading disturbs the capacity benchmark. */
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    const ModelEntry *entry = worker->entry;
    Batching *batching = &worker->batching;
    pthread_mutex_lock(&loading);
    const double began = clock_seconds();
    const bool ok = translator_load(&worker->loaded, &entry->options->translator, entry->arguments, err) &&
                    capacity_measure(&batching->capacity, worker->loaded.translator, err);
    pthread_mutex_unlock(&loading);
    if (!ok) {
        unload(worker);
        return false;
    }
    /* NVML's first answer is slow, and should not hold up the thread that answers /health. */
    if (worker->loaded.model->device->is_gpu)
        gpu_usage(worker->loaded.model->device->gpu);
    batching->scheduler.translator = worker->loaded.translator;
    worker->loads++;
    log_info("Loaded model %" JSON_INTEGER_FORMAT " on %s in %.1f s. It runs %d sentences at once; to scale on "
             "concurrent requests of one sentence, set a target of %.0f.",
             entry->id, worker->loaded.model->device->name, clock_seconds() - began, batching->capacity.slots,
             concurrency_target(batching->capacity.slots, 1));
    return true;
}

/* Returns false if a loading failed. */
static bool work(ModelWorker *worker, LoadCommand command, Error *err)
{
    Batching *batching = &worker->batching;
    worker->last_tried = clock_seconds();
    if (command == COMMAND_UNLOAD) {
        if (batching->scheduler.translator)
            log_info("Unloading model %" JSON_INTEGER_FORMAT ".", worker->entry->id);
        unload(worker);
        return true;
    }
    if (!batching->scheduler.translator && !load(worker, err)) {
        batching->is_broken |= worker->loads > 0 && entry_is_on_gpu(worker->entry);
        scheduler_fail_all(&batching->scheduler, err);
        worker->last_tried = clock_seconds();
        return false;
    }
    if (batching->is_broken && batching->scheduler.submission_count == 0)
        batching_probe(batching);
    batching_step(batching);
    /* As in OpenNMT-py, a model that loads at the start is not idle before its first request. */
    worker->last_used = worker->entry->preload && batching->activity.sentences == 0 ? INFINITY : clock_seconds();
    return true;
}

/* With the lock held. Returns false when it is time to stop, and otherwise takes the new requests and the command that
 * is due. */
static bool await_work(ModelWorker *worker, LoadCommand *command)
{
    Batching *batching = &worker->batching;
    const double timeout = worker->entry->timeout, longest_sleep = 3600;
    while (batching->scheduler.source_count == 0 && STAILQ_EMPTY(&worker->submitted) && !worker->command &&
           !worker->stopping) {
        const double due = batching->is_broken                              ? worker->last_tried + PROBE_INTERVAL
                           : batching->scheduler.translator && timeout >= 0 ? worker->last_used + timeout
                                                                            : INFINITY;
        const double left = due - clock_seconds();
        const struct timespec until = seconds_from_now(MIN(MAX(left, 0), longest_sleep));
        if (left <= 0)
            worker->command = batching->is_broken ? COMMAND_LOAD : COMMAND_UNLOAD;
        else
            pthread_cond_timedwait(&worker->wake, &worker->lock, &until);
    }
    for (TranslateRequest *request; (request = STAILQ_FIRST(&worker->submitted));) {
        STAILQ_REMOVE_HEAD(&worker->submitted, link);
        batching_add(batching, request);
    }
    worker->state.activity.waiting += worker->submitted_sentences;
    worker->submitted_sentences = 0;
    *command = batching->scheduler.source_count == 0 ? worker->command : COMMAND_NONE;
    if (*command)
        worker->command = COMMAND_NONE;
    worker->state.is_loaded &= *command != COMMAND_UNLOAD;
    return !worker->stopping;
}

/* With the lock held. Makes the finished requests and the state visible to the HTTP thread. */
static void publish(ModelWorker *worker)
{
    const Batching *batching = &worker->batching;
    const Error *start_error = worker->state.start_error;
    if (worker->state.is_starting || !STAILQ_EMPTY(&worker->finishing))
        eventfd_write(worker->wake_fd, 1);
    STAILQ_CONCAT(&worker->finished, &worker->finishing);
    worker->state = (WorkerState){
        .is_loaded = batching->scheduler.translator != NULL,
        .is_starting = start_error != NULL,
        .start_error = start_error,
        .is_broken = batching->is_broken,
        .slots = batching->capacity.slots,
        .loads = worker->loads,
        .seconds_per_byte = capacity_seconds_per_byte(&batching->capacity),
        .activity = batching->activity,
    };
}

static void *worker_main(void *argument)
{
    ModelWorker *worker = argument;
    pthread_mutex_lock(&worker->lock);
    for (LoadCommand command; await_work(worker, &command);) {
        const bool is_starting = worker->state.is_starting;
        pthread_mutex_unlock(&worker->lock);
        Error err;
        const bool ok = work(worker, command, &err);
        if (!ok && !is_starting)
            log_line(LOG_ERROR, "Model %" JSON_INTEGER_FORMAT " did not load: %s", worker->entry->id, err.message);
        pthread_mutex_lock(&worker->lock);
        if (!ok && is_starting && !worker->state.start_error) {
            worker->start_error = err;
            worker->state.start_error = &worker->start_error;
        }
        publish(worker);
    }
    pthread_mutex_unlock(&worker->lock);
    unload(worker);
    return NULL;
}

static void worker_free(ModelWorker *worker)
{
    scheduler_free(&worker->batching.scheduler);
    pthread_cond_destroy(&worker->wake);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

ModelWorker *model_worker_start(const ModelEntry *entry, int wake_fd, Error *err)
{
    const ModelOptions *options = entry->options;
    ModelWorker *worker = mem_alloc(1, sizeof *worker);
    worker->entry = entry;
    worker->wake_fd = wake_fd;
    worker->batching = (Batching){.force_target = options->force_target,
                                  .with_links = options->translator.config.align,
                                  .repeatable = options->translator.seed > 0,
                                  .done = &worker->finishing};
    worker->command = entry->preload ? COMMAND_LOAD : COMMAND_NONE;
    worker->state.is_starting = entry->preload;
    STAILQ_INIT(&worker->finishing);
    STAILQ_INIT(&worker->submitted);
    STAILQ_INIT(&worker->finished);
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->wake, NULL);
    const int status = thread_start(&worker->thread, worker_main, worker);
    if (status == 0)
        return worker;
    error_set(err, ERROR_FAILED, "cannot start a thread: %s", strerror(status));
    worker_free(worker);
    return NULL;
}

static void wake_and_unlock(ModelWorker *worker)
{
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->lock);
}

void model_worker_stop(ModelWorker *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    wake_and_unlock(worker);
    pthread_join(worker->thread, NULL);
    worker_free(worker);
}

void model_worker_submit(ModelWorker *worker, TranslateRequest *request)
{
    request->work_left = request->work;
    pthread_mutex_lock(&worker->lock);
    STAILQ_INSERT_TAIL(&worker->submitted, request, link);
    worker->submitted_sentences += request->count;
    worker->command = COMMAND_NONE;
    wake_and_unlock(worker);
}

void model_worker_collect(ModelWorker *worker, RequestList *requests)
{
    pthread_mutex_lock(&worker->lock);
    STAILQ_CONCAT(requests, &worker->finished);
    pthread_mutex_unlock(&worker->lock);
}

void model_worker_set_loaded(ModelWorker *worker, bool loaded)
{
    pthread_mutex_lock(&worker->lock);
    if (!worker->state.is_starting)
        worker->command = loaded ? COMMAND_LOAD : COMMAND_UNLOAD;
    wake_and_unlock(worker);
}

WorkerState model_worker_state(ModelWorker *worker)
{
    pthread_mutex_lock(&worker->lock);
    WorkerState state = worker->state;
    state.is_loaded &= worker->command != COMMAND_UNLOAD;
    state.activity.waiting += worker->submitted_sentences;
    pthread_mutex_unlock(&worker->lock);
    return state;
}
