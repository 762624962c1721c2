#include "cmd/serve/admission.h"

#include "cmd/serve/response.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "data/documents/formats.h"

#include <stdio.h>
#include <stdlib.h>

/* A request for translation that a model's worker has, or a document's child process. */
typedef struct AdmittedRequest {
    LIST_ENTRY(AdmittedRequest) link;
    HttpRequest *http;
    ServedModel *model;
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
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow LIST_REMOVE */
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
        .bilingual = bilingual && words_contain("1 true yes on", span_of(bilingual)),
    };
    *request = (TranslateRequest){FORMAT_DOCUMENT, .languages = languages, .status = MHD_HTTP_OK};
    request->upload = upload_open(format, buffer_span(&http->body), &options, err);
    return request->upload ? MHD_HTTP_OK : MHD_HTTP_INTERNAL_SERVER_ERROR;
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
    return true;
}

static void admission_free(AdmittedRequest *admitted)
{
    request_free(&admitted->request);
    free(admitted);
}

/* Hands the request to its model's worker, or refuses it. */
static bool submit(Server *server, AdmittedRequest *admitted)
{
    moving_sum_add(&admitted->model->offered, clock_seconds(), (double)admitted->request.work);
    server->statistics.offered_requests++;
    server->statistics.offered_sentences += admitted->request.count;
    if (!admit(server, admitted))
        return false;
    admitted->request.owner = admitted;
    server->statistics.open_requests++;
    model_worker_submit(admitted->model->worker, &admitted->request);
    return true;
}

void admission_open(Server *server, HttpRequest *http, RequestFormat format)
{
    AdmittedRequest *admitted = mem_alloc(1, sizeof *admitted);
    admitted->http = http;
    admitted->arrived = clock_seconds();
    if (!read_admission(server, admitted, format) || (format != FORMAT_DOCUMENT && !submit(server, admitted))) {
        admission_free(admitted);
        return;
    }
    http->context = admitted;
    LIST_INSERT_HEAD(&server->admissions, admitted, link);
}

void admission_abandon(HttpRequest *http)
{
    AdmittedRequest *admitted = http->context;
    admitted->request.abandoned = true;
    if (admitted->request.upload)
        upload_cancel(admitted->request.upload);
}

static void count_outcome(Statistics *statistics, const AdmittedRequest *admitted)
{
    const TranslateRequest *request = &admitted->request;
    const Outcome outcome = request->status == MHD_HTTP_OK            ? OUTCOME_OK
                            : admitted->http->client_closed           ? OUTCOME_ABANDONED
                            : request->status == MHD_HTTP_BAD_REQUEST ? OUTCOME_INVALID
                                                                      : OUTCOME_FAILED;
    statistics->outcomes[outcome]++;
    statistics->open_requests -= request->owner != NULL; /* a document that fails to parse was never submitted */
    if (outcome == OUTCOME_OK) {
        histogram_add(&statistics->waiting, MAX(request->started - admitted->arrived, 0));
        histogram_add(&statistics->latency, clock_seconds() - admitted->arrived);
    }
}

/* The HTTP request has its reply. */
static void release(AdmittedRequest *admitted)
{
    admitted->http->context = NULL;
    http_resume(admitted->http);
    LIST_REMOVE(admitted, link);
    admission_free(admitted);
}

static void close_admission(Server *server, AdmittedRequest *admitted)
{
    HttpRequest *http = admitted->http;
    TranslateRequest *request = &admitted->request;
    count_outcome(&server->statistics, admitted);
    if (request->status == MHD_HTTP_OK) {
        http->status = request->status;
        http->content_type = request->format == FORMAT_LINES ? "text/plain; charset=utf-8" : JSON_TYPE;
        if (request->upload) {
            AUTO_FREE char *count = mem_format("%d", request->review_count);
            http->content_type = request->upload->format->media_type;
            response_add_header(http, "Content-Disposition", "attachment");
            response_add_header(http, "Review-Count", count);
        }
        http->reply = request->reply;
        request->reply = (Buffer){0};
    } else {
        respond_error(http, request->status, "%s", request->reply.data);
    }
    release(admitted);
}

void admission_collect(Server *server)
{
    RequestList requests = STAILQ_HEAD_INITIALIZER(requests);
    for (int i = 0; i < server->model_count; i++)
        model_worker_collect(server->models[i].worker, &requests);
    for (TranslateRequest *request = STAILQ_FIRST(&requests), *next; request; request = next) {
        next = STAILQ_NEXT(request, link);
        Error err;
        if (request->upload && request->status == MHD_HTTP_OK) {
            if (upload_write(request->upload, &err))
                continue;
            request_fail(request, MHD_HTTP_INTERNAL_SERVER_ERROR, err.message);
        }
        close_admission(server, request->owner);
    }
}

void admission_collect_children(Server *server)
{
    for (AdmittedRequest *admitted = LIST_FIRST(&server->admissions), *next; admitted; admitted = next) {
        next = LIST_NEXT(admitted, link);
        TranslateRequest *request = &admitted->request;
        Error err;
        const unsigned status = request->upload ? upload_poll(request->upload, &request->reply, &err) : 0;
        if (!status)
            continue;
        if (status != MHD_HTTP_OK)
            request_fail(request, status, err.message);
        if (status != MHD_HTTP_OK || request->upload->is_writing) {
            close_admission(server, admitted);
            continue;
        }
        request_list_units(request);
        if (!submit(server, admitted))
            release(admitted);
    }
}
