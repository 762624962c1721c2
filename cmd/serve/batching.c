#include "cmd/serve/batching.h"

#include "cmd/serve/reply.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"

#include <microhttpd.h>
#include <stdlib.h>

/* The parts of one long line can use up the translator's room. So many other sentences are let in regardless. */
enum { ALWAYS_LET_IN = 8 };

/* A sentence that is with the translator. */
typedef struct Task {
    TranslateRequest *request;
    int index;
    PendingSegment *pending;
    SegmentProgress progress;
    int64_t steps, work_done;
} Task;

void batching_add(Batching *batching, TranslateRequest *request)
{
    RESERVE(batching->requests, batching->request_capacity, (size_t)batching->request_count + 1);
    batching->requests[batching->request_count++] = request;
}

static bool is_over(const TranslateRequest *request)
{
    return request->status != MHD_HTTP_OK || request->finished == request->count;
}

static void remove_orders_that_are_over(Batching *batching)
{
    int kept = 0;
    for (const Task *task = batching->tasks; task < batching->tasks + batching->task_count; task++) {
        if (is_over(task->request))
            translator_cancel(batching->translator, task->pending);
        else
            batching->tasks[kept++] = *task;
    }
    batching->task_count = kept;

    const int turn = batching->turn;
    kept = 0;
    for (int i = 0; i < batching->request_count; i++) {
        TranslateRequest *request = batching->requests[i];
        if (!is_over(request)) {
            batching->requests[kept++] = request;
            continue;
        }
        batching->turn -= i < turn;
        if (request->status == MHD_HTTP_OK)
            reply_finish(request);
        STAILQ_INSERT_TAIL(batching->done, request, link);
    }
    batching->request_count = kept;
}

static void take_stock(Batching *batching)
{
    remove_orders_that_are_over(batching);
    Activity *activity = &batching->activity;
    activity->waiting = activity->running = batching->unstarted = 0;
    for (int i = 0; i < batching->request_count; i++)
        activity->waiting += batching->requests[i]->count - batching->requests[i]->submitted;
    for (int i = 0; i < batching->task_count; i++) {
        const SegmentProgress progress = batching->tasks[i].progress;
        activity->waiting += progress.sentences - progress.started;
        activity->running += progress.started - progress.finished;
        batching->unstarted += progress.started == 0;
    }
}

static void submit_sentence(Batching *batching, TranslateRequest *request)
{
    const int index = request->submitted++;
    const RequestItem *item = &request->items[index];
    const Segment segment = {
        .text = request_span(request, item->source),
        .target = request_span(request, item->reference),
        .force_target = batching->force_target && item->reference.size > 0,
        .number = batching->repeatable ? (uint64_t)index + 1 : ++batching->drawn,
        .from_user = true,
        .keep_margins = request->format == FORMAT_OPENNMT,
        .n_best = request->n_best,
    };
    Error err;
    PendingSegment *pending = translator_submit(batching->translator, &segment, &err);
    if (!pending) {
        error_prefix(&err, "sentence %d", index + 1);
        request_fail(request, MHD_HTTP_BAD_REQUEST, err.message);
        return;
    }
    RESERVE(batching->tasks, batching->task_capacity, (size_t)batching->task_count + 1);
    batching->tasks[batching->task_count++] = (Task){request, index, pending, translator_progress(pending)};
    batching->unstarted += translator_progress(pending).sentences > 0;
}

/* The first order with a sentence to submit, going round from `start`; or -1. */
static int find_order(const Batching *batching, int start)
{
    for (int passed = 0; passed < batching->request_count; passed++) {
        const int index = (start + passed) % batching->request_count;
        const TranslateRequest *request = batching->requests[index];
        if (!is_over(request) && request->submitted < request->count)
            return index;
    }
    return -1;
}

/* Every second sentence is the oldest order's. While new orders keep coming, its own turn would never come again. */
static void submit_in_turn(Batching *batching)
{
    /* Blank lines take no room, and yet each holds a job until it is collected. */
    enum { MOST_AT_ONCE = 1024 };
    for (int count = 0; count < MOST_AT_ONCE; count++) {
        if (!translator_has_room(batching->translator) && batching->unstarted >= ALWAYS_LET_IN)
            return;
        const int index = find_order(batching, batching->oldest_is_next ? 0 : batching->turn);
        if (index < 0)
            return;
        if (!batching->oldest_is_next)
            batching->turn = index + 1;
        batching->oldest_is_next = !batching->oldest_is_next;
        submit_sentence(batching, batching->requests[index]);
    }
}

static void finish_task(Batching *batching, const Task *task, const Translation *translation)
{
    reply_add(task->request, task->index, translation, batching->with_links);
    readability_merge(&task->request->readability, translation->readability);
    Error err;
    if (++task->request->finished == task->request->count &&
        !translator_check_input(batching->translator, task->request->readability, &err))
        request_fail(task->request, MHD_HTTP_BAD_REQUEST, err.message);
    capacity_record_item(&batching->capacity, task->work_done, task->steps);
    batching->activity.sentences++;
    batching->activity.source_tokens += translation->source->count;
    batching->activity.target_tokens += translation->hypotheses[0].length;
}

/* Returns how many of its parts ran in the step. */
static int follow_task(Task *task, double began)
{
    TranslateRequest *request = task->request;
    const SegmentProgress now = translator_progress(task->pending);
    const int ran = now.started - task->progress.finished;
    const int64_t work = item_work(&request->items[task->index]);
    const int64_t done = now.sentences > 0 ? work * now.finished / now.sentences : work;
    request->work_left -= done - task->work_done;
    task->work_done = done;
    task->progress = now;
    task->steps += ran;
    if (request->started == 0 && (now.started > 0 || now.sentences == 0))
        request->started = began;
    return ran;
}

static void collect(Batching *batching, double began)
{
    int kept = 0, running = 0;
    /* Also when all that the translator had could join, which is the step that pays for the encoder. */
    bool some_waited = find_order(batching, 0) >= 0 && batching->unstarted >= ALWAYS_LET_IN;
    for (Task *task = batching->tasks; task < batching->tasks + batching->task_count; task++) {
        running += follow_task(task, began);
        some_waited |= task->progress.started < task->progress.sentences;
        const Translation *translation = translator_collect(batching->translator, task->pending);
        if (translation)
            finish_task(batching, task, translation);
        else
            batching->tasks[kept++] = *task;
    }
    batching->task_count = kept;
    const double seconds = clock_seconds() - began;
    batching->activity.busy_seconds += seconds;
    if (some_waited)
        capacity_record_full_step(&batching->capacity, running, seconds);
}

void batching_step(Batching *batching)
{
    const double began = clock_seconds();
    for (int i = 0; i < batching->request_count; i++)
        if (batching->requests[i]->abandoned)
            request_fail(batching->requests[i], MHD_HTTP_BAD_REQUEST, "the client closed its end before the reply");
    take_stock(batching);
    submit_in_turn(batching);
    Error err;
    const bool ok = batching->task_count == 0 || translator_step(batching->translator, &err);
    if (ok) {
        collect(batching, began);
    } else {
        log_line(LOG_ERROR, "A step failed, and so did its requests: %s", err.message);
        for (int i = 0; i < batching->task_count; i++)
            request_fail(batching->tasks[i].request, MHD_HTTP_INTERNAL_SERVER_ERROR, err.message);
    }
    take_stock(batching);
    /* One batch may have been too large for the memory. If the smallest fails too, the device is at fault. */
    if (!ok)
        batching_probe(batching);
}

void batching_probe(Batching *batching)
{
    Error err;
    PendingSegment *pending = translator_submit(batching->translator, &(Segment){span_of("a")}, &err);
    batching->is_broken = !pending || !translator_step(batching->translator, &err);
    if (pending)
        translator_cancel(batching->translator, pending);
}

void batching_fail_all(Batching *batching, const char *message)
{
    for (int i = 0; i < batching->request_count; i++)
        request_fail(batching->requests[i], MHD_HTTP_INTERNAL_SERVER_ERROR, message);
    take_stock(batching);
}

void batching_free(Batching *batching)
{
    free(batching->requests);
    free(batching->tasks);
}
