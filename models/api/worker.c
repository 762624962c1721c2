#include "models/api/worker.h"

#include "core/base/clock.h"
#include "core/base/threads.h"
#include "models/api/options.h"
#include "models/api/status.h"

#include <fenv.h>
#include <unistd.h>

static const double progress_interval = 0.1;

/* It lies on ferry_open's stack, so the thread must not touch it after setting is_over. */
typedef struct Opening {
    ferry_translator *translator;
    const char *model;
    ferry_options options;
    ferry_status status;
    ferry_error error;
    bool is_over; /* guarded by the exchange's lock */
} Opening;

static const char *keep(char **copy, const char *text)
{
    return *copy = text ? mem_strdup(text) : NULL;
}

static void load(void *argument)
{
    Opening *opening = argument;
    ferry_translator *translator = opening->translator;
    ferry_options options = opening->options;
    options.src_lang = keep(&translator->languages[SOURCE], options.src_lang);
    options.tgt_lang = keep(&translator->languages[TARGET], options.tgt_lang);
    TranslatorSetup setup;
    Error err;
    if (!options_to_setup(&opening->model, &options, &setup, &err) || !translator_setup_check(&setup, &err) ||
        !translator_setup_load(&setup, &translator->loaded, &err)) {
        opening->status = report_error(&opening->error, &err);
        return;
    }
    translator->scheduler.translator = translator->loaded.translator;
    translator->read_ahead = scheduler_window(&translator->scheduler);
}

static void run_steps(void *argument)
{
    ferry_translator *translator = argument;
    /* A step that fails gives its error to the channels that it had work of. */
    for (Error err; exchange_await_work(&translator->exchange, &translator->scheduler);)
        scheduler_step(&translator->scheduler, &err);
}

static void unload(void *argument)
{
    ferry_translator *translator = argument;
    scheduler_free(&translator->scheduler);
    translator_unload(&translator->loaded);
}

static void *worker_main(void *argument)
{
    Opening *opening = argument;
    ferry_translator *translator = opening->translator;
    Exchange *exchange = &translator->exchange;
    char fault[FAULT_SIZE];
    fesetenv(FE_DFL_ENV); /* a thread inherits its creator's rounding and traps */

    if (!caller_run(&translator->caller, load, opening, fault))
        opening->status = report(&opening->error, FERRY_BROKEN, fault);
    const bool is_open = opening->status == FERRY_OK;
    pthread_mutex_lock(&exchange->lock);
    opening->is_over = true;
    pthread_cond_broadcast(&exchange->to_jobs);
    pthread_mutex_unlock(&exchange->lock);

    if (is_open && !caller_run(&translator->caller, run_steps, translator, fault)) {
        exchange_close(exchange, FERRY_BROKEN, fault);
        /* It was left in the middle of a change. A step does not change the model, so that can still be freed. */
        translator->loaded.translator = NULL;
    }
    caller_run(&translator->caller, unload, translator, fault);
    exchange_release_channels(exchange);
    return NULL;
}

static void await_opening(Opening *opening)
{
    Caller *caller = &opening->translator->caller;
    Exchange *exchange = &opening->translator->exchange;
    const ferry_options *options = &opening->options;
    pthread_mutex_lock(&exchange->lock);
    while (!opening->is_over) {
        const struct timespec until = seconds_from_now(progress_interval);
        if (pthread_cond_timedwait(&exchange->to_jobs, &exchange->lock, &until) == 0 || !options->progress ||
            caller->cancelled)
            continue;
        pthread_mutex_unlock(&exchange->lock);
        caller->cancelled = options->progress(options->context, caller->progress) != 0;
        pthread_mutex_lock(&exchange->lock);
    }
    pthread_mutex_unlock(&exchange->lock);
    if (caller->cancelled)
        opening->status = report(&opening->error, FERRY_CANCELLED, "cancelled");
}

ferry_status ferry_open(const char *model, const ferry_options *options, ferry_translator **translator,
                        ferry_error *error)
{
    if (translator)
        *translator = NULL;
    if (!model || !translator)
        return report(error, FERRY_MISUSE, "ferry_open needs a model, and a place for the translator");
    Opening opening = {.model = model};
    Error err;
    if (!options_copy(&opening.options, sizeof opening.options, options, &err))
        return report_error(error, &err);
    ferry_translator *own = opening.translator = mem_try_alloc(1, sizeof *own, "a translator", &err);
    if (!own)
        return report_error(error, &err);
    *own = (ferry_translator){{opening.options.log, opening.options.context}, getpid(), .references = 1};
    exchange_init(&own->exchange);
    if (thread_start(&own->thread, worker_main, &opening) != 0) {
        worker_release(own);
        return report(error, FERRY_ERROR, "cannot start a thread: there are too many, or memory has run out");
    }
    await_opening(&opening);
    if (opening.status != FERRY_OK) {
        ferry_close(own);
        return report(error, opening.status, opening.error.message);
    }
    *translator = own;
    return FERRY_OK;
}

void ferry_close(ferry_translator *translator)
{
    if (worker_check(translator, NULL) != FERRY_OK)
        return;
    exchange_close(&translator->exchange, FERRY_CANCELLED, "the translator is closed");
    pthread_join(translator->thread, NULL);
    worker_release(translator);
}

size_t ferry_read_ahead(const ferry_translator *translator)
{
    return translator ? translator->read_ahead : 0;
}

const char *ferry_version(void)
{
    return FERRY_VERSION;
}

ferry_status worker_check(const ferry_translator *translator, ferry_error *error)
{
    if (!translator)
        return report(error, FERRY_MISUSE, "the translator or the job is NULL");
    if (translator->process != getpid())
        return report(error, FERRY_MISUSE, "the translator was opened before a fork; open another in this process");
    return FERRY_OK;
}

void worker_release(ferry_translator *translator)
{
    if (--translator->references > 0)
        return;
    exchange_destroy(&translator->exchange);
    free(translator->languages[SOURCE]);
    free(translator->languages[TARGET]);
    free(translator);
}
