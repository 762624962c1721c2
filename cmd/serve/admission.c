#include "cmd/serve/admission.h"

#include "cmd/serve/answer.h"
#include "core/base/clock.h"
#include "core/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

ServedModel *admission_find_model(Server *server, const char *id)
{
    char *end;
    const json_int_t number = strtoll(id, &end, 10);
    const int index = end > id && !*end ? catalog_find(server->catalog, number) : -1;
    return index >= 0 ? &server->models[index] : NULL;
}

static ServedModel *choose_model(Server *server, Exchange *exchange, const TranslateRequest *order)
{
    if (order->has_other_id && server->model_count > 1) {
        answer_error(exchange, MHD_HTTP_BAD_REQUEST, "the items have different ids; send each model its own request");
        return NULL;
    }
    const char *id = order->has_id ? NULL : http_parameter(exchange, "id");
    if (!id && !order->has_id && server->model_count == 1)
        return server->models;
    char number[32];
    snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, order->id);
    ServedModel *model = admission_find_model(server, id ? id : number);
    if (!model)
        answer_error(exchange, MHD_HTTP_NOT_FOUND, "No such model '%s'; give an id that /models lists",
                     id ? id : number);
    return model;
}

/* Orders take turns, so another holds this one up by no more than this one's own size, and the oldest by as much as all
 * those turns together. A short request thus gets past long ones that would refuse their like. */
static int64_t work_in_the_way(const Server *server, const Admission *admission)
{
    int64_t all = 0, in_turns = 0;
    const Admission *other;
    LIST_FOREACH (other, &server->admissions, link) {
        const int64_t left = other->model == admission->model ? other->order.work_left : 0;
        all += left;
        in_turns += MIN(left, admission->order.work);
    }
    return MIN(all, 2 * in_turns + admission->order.work);
}

static bool admit(Server *server, const Admission *admission)
{
    static const char *const reasons[REFUSAL_COUNT] = {
        [REFUSAL_QUEUE] = "the queue is full",
        [REFUSAL_WAIT] = "the queue is too long for a request of this size",
        [REFUSAL_CONNECTIONS] = "there are too many connections",
    };
    const EngineState state = engine_state(admission->model->engine);
    const double delay = (double)work_in_the_way(server, admission) * state.seconds_per_byte;
    const bool is_full = server->statistics.open_requests - state.slots >= server->config->max_queue;
    const Refusal refusal = admission->exchange->is_surplus    ? REFUSAL_CONNECTIONS
                            : is_full                          ? REFUSAL_QUEUE
                            : delay > server->config->max_wait ? REFUSAL_WAIT
                                                               : REFUSAL_COUNT;
    if (refusal == REFUSAL_COUNT)
        return true;
    server->statistics.refusals[refusal]++;
    /* By then the queue has room, and has not run dry. */
    answer_unavailable(admission->exchange, delay / 2, reasons[refusal]);
    return false;
}

static bool read_admission(Server *server, Admission *admission, RequestFormat format)
{
    Statistics *statistics = &server->statistics;
    Exchange *exchange = admission->exchange;
    TranslateRequest *order = &admission->order;
    Error err;
    const unsigned status =
        request_read(order, format, buffer_span(&exchange->body), server->config->max_sentences, &err);
    if (status != MHD_HTTP_OK)
        answer_error(exchange, status, "%s", err.message);
    ServedModel *model = status == MHD_HTTP_OK ? choose_model(server, exchange, order) : NULL;
    if (!model) {
        statistics->refusals[REFUSAL_SIZE] += status == MHD_HTTP_CONTENT_TOO_LARGE;
        statistics->outcomes[OUTCOME_INVALID] += status != MHD_HTTP_CONTENT_TOO_LARGE;
        return false;
    }
    admission->model = model;
    moving_sum_add(&model->offered, admission->arrived, (double)order->work);
    statistics->offered_requests++;
    statistics->offered_sentences += order->count;
    return true;
}

static void admission_free(Admission *admission)
{
    request_free(&admission->order);
    free(admission);
}

void admission_open(Server *server, Exchange *exchange, RequestFormat format)
{
    Admission *admission = mem_alloc(1, sizeof *admission);
    admission->exchange = exchange;
    admission->arrived = clock_seconds();
    if (!read_admission(server, admission, format) || !admit(server, admission)) {
        admission_free(admission);
        return;
    }
    exchange->context = admission->order.owner = admission;
    LIST_INSERT_HEAD(&server->admissions, admission, link);
    server->statistics.open_requests++;
    engine_take(admission->model->engine, &admission->order);
}

void admission_abandon(Exchange *exchange)
{
    Admission *admission = exchange->context;
    admission->order.abandoned = true;
}

static void count_outcome(Statistics *statistics, const Admission *admission)
{
    const TranslateRequest *order = &admission->order;
    const Outcome outcome = order->status == MHD_HTTP_OK            ? OUTCOME_OK
                            : admission->exchange->has_left         ? OUTCOME_ABANDONED
                            : order->status == MHD_HTTP_BAD_REQUEST ? OUTCOME_INVALID
                                                                    : OUTCOME_FAILED;
    statistics->outcomes[outcome]++;
    statistics->open_requests--;
    if (outcome == OUTCOME_OK) {
        histogram_add(&statistics->waiting, MAX(order->started - admission->arrived, 0));
        histogram_add(&statistics->latency, clock_seconds() - admission->arrived);
    }
}

static void close_admission(Server *server, Admission *admission)
{
    Exchange *exchange = admission->exchange;
    TranslateRequest *order = &admission->order;
    count_outcome(&server->statistics, admission);
    if (order->status == MHD_HTTP_OK) {
        exchange->status = order->status;
        exchange->content_type = order->format == FORMAT_LINES ? "text/plain; charset=utf-8" : JSON_TYPE;
        exchange->reply = order->reply;
        order->reply = (Buffer){0};
    } else {
        answer_error(exchange, order->status, "%s", order->reply.data);
    }
    exchange->context = NULL;
    http_release(exchange);
    LIST_REMOVE(admission, link);
    admission_free(admission);
}

void admission_collect(Server *server)
{
    RequestList orders = STAILQ_HEAD_INITIALIZER(orders);
    for (int i = 0; i < server->model_count; i++)
        engine_give_back(server->models[i].engine, &orders);
    for (TranslateRequest *order = STAILQ_FIRST(&orders), *next; order; order = next) {
        next = STAILQ_NEXT(order, link);
        close_admission(server, order->owner);
    }
}
