#include "cmd/serve/admission.h"

#include "cmd/serve/response.h"
#include "cmd/serve/upload_formats.h"
#include "core/base/clock.h"
#include "core/base/memory.h"

/* Requests for HTML texts wait for one of this many child processes. Each file has its own, within -max_files. */
enum { FRAGMENT_CHILDREN = 4 };

/* A file's work is known only once it is parsed, and so it enters the queue then. */
static bool is_file(const AdmittedRequest *admitted)
{
    return admitted->request.upload && admitted->request.upload->format != &fragments_format;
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

/* Files have -max_files in place of the queue's limits, which one book, or a steady flow of texts, would exhaust. */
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
                            : is_file(admitted)                ? REFUSAL_COUNT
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

void admission_refuse(Server *server, HttpRequest *http, unsigned status, const Error *err)
{
    Statistics *statistics = &server->statistics;
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE) {
        statistics->refusals[REFUSAL_QUEUE]++;
        respond_unavailable(http, server->config->max_wait / 2, err->message);
        return;
    }
    statistics->refusals[REFUSAL_SIZE] += status == MHD_HTTP_CONTENT_TOO_LARGE;
    statistics->outcomes[status >= MHD_HTTP_INTERNAL_SERVER_ERROR ? OUTCOME_FAILED : OUTCOME_INVALID] +=
        status != MHD_HTTP_CONTENT_TOO_LARGE;
    respond_error(http, status, "%s", err->message);
}

static void admission_free(AdmittedRequest *admitted)
{
    request_free(&admitted->request);
    free(admitted);
}

/* Gives the request a place in its model's queue, or an error response. */
static bool enter_queue(Server *server, AdmittedRequest *admitted)
{
    TranslateRequest *request = &admitted->request;
    const LanguagePair named = request_languages(request, 0);
    const LanguagePair languages = {
        {entry_language(admitted->model->entry, named, SOURCE), entry_language(admitted->model->entry, named, TARGET)}};
    Error err;
    if (!request_make_glossary(request, languages, &err)) {
        admission_refuse(server, admitted->http, MHD_HTTP_BAD_REQUEST, &err);
        return false;
    }
    moving_sum_add(&admitted->model->offered, clock_seconds(), (double)request->work);
    server->statistics.offered_requests++;
    server->statistics.offered_sentences += request->count;
    if (!admit(server, admitted))
        return false;
    request->owner = admitted;
    request->work_left = request->work;
    server->statistics.open_requests++;
    return true;
}

void admission_open(Server *server, AdmittedRequest *given, unsigned status, const Error *err)
{
    AdmittedRequest *admitted = mem_alloc(1, sizeof *admitted);
    memcpy(admitted, given, sizeof *admitted);
    admitted->arrived = clock_seconds();
    admitted->request.status = MHD_HTTP_OK;
    if (status != MHD_HTTP_OK)
        admission_refuse(server, admitted->http, status, err);
    if (status != MHD_HTTP_OK || (!is_file(admitted) && !enter_queue(server, admitted))) {
        admission_free(admitted);
        return;
    }
    admitted->http->context = admitted;
    LIST_INSERT_HEAD(&server->admissions, admitted, link);
    if (!admitted->request.upload)
        model_worker_submit(admitted->model->worker, &admitted->request);
}

void admission_abandon(HttpRequest *http)
{
    AdmittedRequest *admitted = http->context;
    admitted->request.abandoned = true;
    upload_cancel(admitted->request.upload);
}

void admission_cancel_downloads(Server *server)
{
    AdmittedRequest *admitted;
    LIST_FOREACH (admitted, &server->admissions, link)
        if (admitted->download_size)
            admission_abandon(admitted->http);
}

static void count_outcome(Statistics *statistics, const AdmittedRequest *admitted)
{
    const TranslateRequest *request = &admitted->request;
    const Outcome outcome = request->status == MHD_HTTP_OK            ? OUTCOME_OK
                            : admitted->http->client_closed           ? OUTCOME_ABANDONED
                            : request->status == MHD_HTTP_BAD_REQUEST ? OUTCOME_INVALID
                                                                      : OUTCOME_FAILED;
    statistics->outcomes[outcome]++;
    statistics->open_requests -= request->owner != NULL; /* a file that fails to parse was never in the queue */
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
    const TranslateRequest *request = &admitted->request;
    count_outcome(&server->statistics, admitted);
    if (server->is_stopping && admitted->download_size)
        respond_unavailable(admitted->http, 1, "the server is stopping, so the file could not be downloaded");
    else if (request->status == MHD_HTTP_OK)
        admitted->respond(server, admitted);
    else
        respond_error(admitted->http, request->status, "%s", request->reply.data);
    release(admitted);
}

void admission_collect(Server *server)
{
    RequestList requests = STAILQ_HEAD_INITIALIZER(requests);
    for (int i = 0; i < server->model_count; i++)
        model_worker_collect(server->models[i].worker, &requests);
    for (TranslateRequest *request = STAILQ_FIRST(&requests), *next; request; request = next) {
        next = STAILQ_NEXT(request, link);
        if (request->upload && request->status == MHD_HTTP_OK)
            request->upload->is_due = true;
        else
            close_admission(server, request->owner);
    }
}

static void submit_parsed(Server *server, AdmittedRequest *admitted)
{
    TranslateRequest *request = &admitted->request;
    request_list_units(request);
    Error err;
    const unsigned status = admitted->choose_model ? admitted->choose_model(server, admitted, &err) : MHD_HTTP_OK;
    if (request->is_verbatim) /* a unit that gets no translation stays as it is */
        request->work = request->count = 0;
    if (status != MHD_HTTP_OK)
        admission_refuse(server, admitted->http, status, &err);
    if (status != MHD_HTTP_OK || (is_file(admitted) && !enter_queue(server, admitted)))
        release(admitted);
    else
        model_worker_submit(admitted->model->worker, request);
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
        if (status != MHD_HTTP_OK || request->upload->document->is_writing)
            close_admission(server, admitted);
        else
            submit_parsed(server, admitted);
    }
}

/* The oldest request that waits for a child process and may have one, or NULL. */
static AdmittedRequest *find_due(const Server *server)
{
    AdmittedRequest *admitted, *file = NULL, *fragments = NULL;
    int children = 0;
    LIST_FOREACH (admitted, &server->admissions, link) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow LIST_REMOVE */
        const Upload *upload = admitted->request.upload;
        children += upload_has_child(upload) && !is_file(admitted);
        if (upload && upload->is_due)
            *(is_file(admitted) ? &file : &fragments) = admitted;
    }
    return file || children >= FRAGMENT_CHILDREN ? file : fragments;
}

void admission_start_children(Server *server)
{
    for (AdmittedRequest *admitted; (admitted = find_due(server));) {
        Error err;
        if (admitted->request.abandoned ? fail(&err, "the client closed its end before the reply")
                                        : upload_start(admitted->request.upload, &err))
            continue;
        request_fail(&admitted->request, MHD_HTTP_INTERNAL_SERVER_ERROR, err.message);
        close_admission(server, admitted);
    }
}
