#include "cmd/serve/admission.h"

#include "cmd/serve/response.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "data/documents/formats.h"

#include <stdio.h>
#include <stdlib.h>

/* A document is parsed on the thread that answers HTTP, which this much markup holds up for a few seconds. */
enum { MAX_MARKUP = 32 << 20 };

/* A request for translation that a model's worker has. */
typedef struct AdmittedRequest {
    LIST_ENTRY(AdmittedRequest) link;
    HttpRequest *http;
    const ServedModel *model;
    double arrived;
    TranslateRequest request;
} AdmittedRequest;

ServedModel *admission_find_model(Server *server, const char *id)
{
    char *end;
    const json_int_t number = strtoll(id, &end, 10);
    const int index = end > id && !*end ? catalog_find(server->catalog, number) : -1;
    return index >= 0 ? &server->models[index] : NULL;
}

static ServedModel *choose_model(Server *server, HttpRequest *http, const TranslateRequest *request)
{
    if (request->has_other_id && server->model_count > 1) {
        respond_error(http, MHD_HTTP_BAD_REQUEST, "the items have different ids; send each model its own request");
        return NULL;
    }
    const char *id = request->has_id ? NULL : http_parameter(http, "id");
    if (!id && !request->has_id && server->model_count == 1)
        return server->models;
    char number[32];
    snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, request->id);
    ServedModel *model = admission_find_model(server, id ? id : number);
    if (!model)
        respond_error(http, MHD_HTTP_NOT_FOUND, "No such model '%s'; give an id that /models lists", id ? id : number);
    return model;
}

/* The bytes that will be translated before this request is done. Requests take turns, so each of the others delays it
 * by at most its own size, and the oldest by as much as all of those together. A short request is therefore admitted
 * behind long ones where another long one is refused. */
static int64_t work_ahead(const Server *server, const AdmittedRequest *admitted)
{
    int64_t all = 0, interleaved = 0;
    const AdmittedRequest *other;
    LIST_FOREACH (other, &server->admissions, link) {
        const int64_t left = other->model == admitted->model ? other->request.work_left : 0;
        all += left;
        interleaved += MIN(left, admitted->request.work);
    }
    return MIN(all, 2 * interleaved + admitted->request.work);
}

static bool admit(Server *server, const AdmittedRequest *admitted)
{
    static const char *const reasons[REFUSAL_COUNT] = {
        [REFUSAL_QUEUE] = "the queue is full",
        [REFUSAL_WAIT] = "the queue is too long for a request of this size",
        [REFUSAL_CONNECTIONS] = "there are too many connections",
    };
    const WorkerState state = model_worker_state(admitted->model->worker);
    const double delay = (double)work_ahead(server, admitted) * state.seconds_per_byte;
    const bool is_full = server->statistics.open_requests - state.slots >= server->config->max_queue;
    const Refusal refusal = admitted->http->over_limit         ? REFUSAL_CONNECTIONS
                            : is_full                          ? REFUSAL_QUEUE
                            : delay > server->config->max_wait ? REFUSAL_WAIT
                                                               : REFUSAL_COUNT;
    if (refusal == REFUSAL_COUNT)
        return true;
    server->statistics.refusals[refusal]++;
    /* After half the delay the queue has room, and is not yet empty. */
    respond_unavailable(admitted->http, delay / 2, reasons[refusal]);
    return false;
}

/* The file's name only tells its format. */
static unsigned read_upload(HttpRequest *http, const ServedModel *model, LanguagePair languages,
                            TranslateRequest *request, Error *err)
{
    const char *named = http_parameter(http, "format"), *name = http_parameter(http, "name");
    const char *bilingual = http_parameter(http, "bilingual");
    const DocumentFormat *format = NULL;
    if ((named || name) && !document_format_find(named ? named : name, !named, &format, err))
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    if (!format) {
        error_set(err, ERROR_USAGE,
                  "this route takes a document, such as ?name=book.epub; plain text goes to /paragraphs");
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    }
    const TableName *own = &model->entry->options->translator.dictionary.name;
    const DocumentOptions options = {
        .source_language = languages.name[SOURCE].size ? languages.name[SOURCE].data : own->source_language,
        .target_language = languages.name[TARGET].size ? languages.name[TARGET].data : own->target_language,
        .encoding = http_parameter(http, "encoding"),
        .bilingual = bilingual && words_find("1 true yes on", span_of(bilingual)) >= 0,
        .max_unpacked = MAX_MARKUP,
    };
    const unsigned status = request_read_document(request, format, &http->body, &options, err);
    request->languages = languages;
    return status;
}

static bool read_admission(Server *server, AdmittedRequest *admitted, RequestFormat format)
{
    Statistics *statistics = &server->statistics;
    HttpRequest *http = admitted->http;
    TranslateRequest *request = &admitted->request;
    LanguagePair languages;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const char *name = http_parameter(http, language_keys[side]);
        languages.name[side] = span_of(name ? name : "");
    }
    Error err;
    unsigned status = format == FORMAT_DOCUMENT ? MHD_HTTP_OK
                                                : request_read(request, format, buffer_span(&http->body), languages,
                                                               server->config->max_sentences, &err);
    ServedModel *model = status == MHD_HTTP_OK ? choose_model(server, http, request) : NULL;
    if (model && format == FORMAT_DOCUMENT)
        status = read_upload(http, model, languages, request, &err);
    if (status != MHD_HTTP_OK)
        respond_error(http, status, "%s", err.message);
    if (!model || status != MHD_HTTP_OK) {
        statistics->refusals[REFUSAL_SIZE] += status == MHD_HTTP_CONTENT_TOO_LARGE;
        statistics->outcomes[OUTCOME_INVALID] += status != MHD_HTTP_CONTENT_TOO_LARGE;
        return false;
    }
    admitted->model = model;
    moving_sum_add(&model->offered, admitted->arrived, (double)request->work);
    statistics->offered_requests++;
    statistics->offered_sentences += request->count;
    return true;
}

static void admission_free(AdmittedRequest *admitted)
{
    request_free(&admitted->request);
    free(admitted);
}

void admission_open(Server *server, HttpRequest *http, RequestFormat format)
{
    AdmittedRequest *admitted = mem_alloc(1, sizeof *admitted);
    admitted->http = http;
    admitted->arrived = clock_seconds();
    if (!read_admission(server, admitted, format) || !admit(server, admitted)) {
        admission_free(admitted);
        return;
    }
    http->context = admitted->request.owner = admitted;
    LIST_INSERT_HEAD(&server->admissions, admitted, link);
    server->statistics.open_requests++;
    model_worker_submit(admitted->model->worker, &admitted->request);
}

void admission_abandon(HttpRequest *http)
{
    AdmittedRequest *admitted = http->context;
    admitted->request.abandoned = true;
}

static void count_outcome(Statistics *statistics, const AdmittedRequest *admitted)
{
    const TranslateRequest *request = &admitted->request;
    const Outcome outcome = request->status == MHD_HTTP_OK            ? OUTCOME_OK
                            : admitted->http->client_closed           ? OUTCOME_ABANDONED
                            : request->status == MHD_HTTP_BAD_REQUEST ? OUTCOME_INVALID
                                                                      : OUTCOME_FAILED;
    statistics->outcomes[outcome]++;
    statistics->open_requests--;
    if (outcome == OUTCOME_OK) {
        histogram_add(&statistics->waiting, MAX(request->started - admitted->arrived, 0));
        histogram_add(&statistics->latency, clock_seconds() - admitted->arrived);
    }
}

static void close_admission(Server *server, AdmittedRequest *admitted)
{
    HttpRequest *http = admitted->http;
    TranslateRequest *request = &admitted->request;
    count_outcome(&server->statistics, admitted);
    if (request->status == MHD_HTTP_OK) {
        http->status = request->status;
        http->content_type = request->format == FORMAT_LINES ? "text/plain; charset=utf-8" : JSON_TYPE;
        if (request->document) {
            http->content_type = request->document->format->media_type;
            response_add_header(http, "Content-Disposition", "attachment");
        }
        http->reply = request->reply;
        request->reply = (Buffer){0};
    } else {
        respond_error(http, request->status, "%s", request->reply.data);
    }
    http->context = NULL;
    http_resume(http);
    LIST_REMOVE(admitted, link);
    admission_free(admitted);
}

void admission_collect(Server *server)
{
    RequestList requests = STAILQ_HEAD_INITIALIZER(requests);
    for (int i = 0; i < server->model_count; i++)
        model_worker_collect(server->models[i].worker, &requests);
    for (TranslateRequest *request = STAILQ_FIRST(&requests), *next; request; request = next) {
        next = STAILQ_NEXT(request, link);
        close_admission(server, request->owner);
    }
}
