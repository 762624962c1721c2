#include "cmd/serve/routes.h"

#include "cmd/serve/admission.h"
#include "cmd/serve/prometheus.h"
#include "cmd/serve/response.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "tokenizers/text.h"

#include <stdlib.h>

typedef enum Access {
    ACCESS_OPEN,    /* it tells nothing of the models, and changes nothing */
    ACCESS_GUARDED, /* see guard.h */
    ACCESS_CONTROL, /* guarded, and a GET changes something */
} Access;

typedef struct Route Route;

/* What one route was asked. */
typedef struct Call {
    Server *server;
    HttpRequest *request;
    const Route *route;
    const char *id; /* the end of the path, where the route's ends in a slash */
} Call;

struct Route {
    const char *path, *methods;
    Access access;
    void (*answer)(const Call *call);
    const Span *file; /* for send_file */
    const char *file_type;
    RequestFormat format; /* for translate */
    bool to_gpu;          /* for move_model */
};

static void send_file(const Call *call)
{
    call->request->status = MHD_HTTP_OK;
    call->request->content_type = call->route->file_type;
    buffer_append(&call->request->reply, *call->route->file);
}

static bool has_broken_model(const Server *server)
{
    for (int i = 0; i < server->model_count; i++)
        if (model_worker_state(server->models[i].worker).is_broken)
            return true;
    return false;
}

static void health(const Call *call)
{
    if (!call->server->is_ready)
        respond_unavailable(call->request, 1, "a model is still loading");
    else if (has_broken_model(call->server))
        respond_unavailable(call->request, 1, "a model keeps failing on its device; the log says why");
    else
        respond_json(call->request, MHD_HTTP_OK, json_pack("{s:s}", "status", "ok"));
}

static void metrics(const Call *call)
{
    const Snapshot snapshot = server_snapshot(call->server);
    call->request->status = MHD_HTTP_OK;
    call->request->content_type = PROMETHEUS_TYPE;
    prometheus_append(&call->request->reply, &snapshot);
}

static void list_models(const Call *call)
{
    json_t *list = json_array();
    for (int i = 0; i < call->server->model_count; i++) {
        const ServedModel *model = &call->server->models[i];
        json_t *item = json_copy(model->entry->description);
        json_object_set_new(item, "loaded", json_boolean(model_worker_state(model->worker).is_loaded));
        json_array_append_new(list, item);
    }
    respond_json(call->request, MHD_HTTP_OK, list);
}

static void translate(const Call *call)
{
    admission_open(call->server, call->request, call->route->format);
}

/* Where the type says neither JSON nor text, as with curl's default, a list of objects is taken for JSON. */
static void invoke(const Call *call)
{
    const char *type = http_header(call->request, "Content-Type"), *body = buffer_span(&call->request->body).data;
    body += strspn(body, TEXT_BYTE_ORDER_MARK " \t\r\n");
    const bool looks_like_json = body[0] == '[' && body[1 + strspn(body + 1, " \t\r\n")] == '{';
    const bool is_json = type && strcasestr(type, "json"), is_text = type && strcasestr(type, "text/");
    admission_open(call->server, call->request,
                   is_json || (!is_text && looks_like_json) ? FORMAT_OPENNMT : FORMAT_LINES);
}

/* For Batch Transform. Two small requests at once keep the batches full. A megabyte is the least it takes. */
static void execution_parameters(const Call *call)
{
    respond_json(call->request, MHD_HTTP_OK,
                 json_pack("{s:i, s:s, s:i}", "MaxConcurrentTransforms", 2, "BatchStrategy", "MULTI_RECORD",
                           "MaxPayloadInMB", 1));
}

static void respond_for_model(const Call *call, const char *error)
{
    respond_json(call->request, MHD_HTTP_OK,
                 json_pack("{s:s*, s:I, s:s}", "error", error, "model_id", strtoll(call->id, NULL, 10), "status",
                           error ? "error" : "ok"));
}

/* OpenNMT-py answers 200 here whatever happens, and its clients read the status in the body. */
static void unload_model(const Call *call)
{
    const ServedModel *model = admission_find_model(call->server, call->id);
    const bool is_loaded = model && model_worker_state(model->worker).is_loaded;
    if (is_loaded)
        model_worker_set_loaded(model->worker, false);
    AUTO_FREE char *error = mem_format(model ? "Model '%s' is not loaded" : "No such model '%s'", call->id);
    respond_for_model(call, is_loaded ? NULL : error);
}

/* A model has one device. Off its GPU it is simply unloaded, and the next request brings it back. */
static void move_model(const Call *call)
{
    const ServedModel *model = admission_find_model(call->server, call->id);
    if (!model) {
        respond_error(call->request, MHD_HTTP_NOT_FOUND, "No such model '%s'", call->id);
    } else if (call->route->to_gpu && !entry_is_on_gpu(model->entry)) {
        respond_error(call->request, MHD_HTTP_CONFLICT, "this model runs on the CPU; give it the option gpu");
    } else {
        if (entry_is_on_gpu(model->entry))
            model_worker_set_loaded(model->worker, call->route->to_gpu);
        respond_for_model(call, NULL);
    }
}

static void clone_model(const Call *call)
{
    respond_error(call->request, MHD_HTTP_NOT_IMPLEMENTED,
                  "clone_model is not supported, since options can name files; list the model twice in conf.json");
}

#define READ "GET HEAD"

static const Route routes[] = {
    {"/translate", "POST", ACCESS_GUARDED, translate, .format = FORMAT_OPENNMT},
    {"/paragraphs", "POST", ACCESS_GUARDED, translate, .format = FORMAT_PARAGRAPHS},
    {"/document", "POST", ACCESS_GUARDED, translate, .format = FORMAT_DOCUMENT},
    {"/invocations", "POST", ACCESS_GUARDED, invoke},
    {"/health", READ, ACCESS_OPEN, health},
    {"/ping", READ " POST", ACCESS_OPEN, health},
    {"/metrics", READ, ACCESS_GUARDED, metrics},
    {"/models", READ, ACCESS_GUARDED, list_models},
    {"/unload_model/", "GET", ACCESS_CONTROL, unload_model},
    {"/to_cpu/", "GET", ACCESS_CONTROL, move_model},
    {"/to_gpu/", "GET", ACCESS_CONTROL, move_model, .to_gpu = true},
    {"/clone_model/", "POST", ACCESS_GUARDED, clone_model},
    {"/execution-parameters", READ, ACCESS_OPEN, execution_parameters},
    {"/", READ, ACCESS_OPEN, send_file, &page_html, "text/html; charset=utf-8"},
    {"/page.css", READ, ACCESS_OPEN, send_file, &page_css, "text/css; charset=utf-8"},
    {"/page.js", READ, ACCESS_OPEN, send_file, &page_js, "text/javascript; charset=utf-8"},
    {"/openapi.yaml", READ, ACCESS_OPEN, send_file, &openapi_yaml, "application/yaml"},
};

static bool match(Call *call, const char *path)
{
    enum { LONGEST_ID = 18 };
    for (const Route *route = routes; route < routes + COUNT_OF(routes); route++) {
        const size_t size = strlen(route->path);
        if (strncmp(path, route->path, size) != 0)
            continue;
        const bool takes_id = size > 1 && route->path[size - 1] == '/';
        const size_t digits = takes_id ? strspn(path + size, "0123456789") : 0;
        if (!path[size + digits] && (digits > 0) == takes_id && digits <= LONGEST_ID) {
            call->route = route;
            call->id = path + size;
            return true;
        }
    }
    return false;
}

/* Every route answers both under -url_root and without it. */
static Call find_route(Server *server, HttpRequest *request)
{
    Call call = {server, request};
    const char *root = server->config->url_root;
    if (strncmp(request->path, root, strlen(root)) != 0 || !match(&call, request->path + strlen(root)))
        match(&call, request->path);
    return call;
}

static bool check_access(const Call *call)
{
    const Guard *guard = call->server->guard;
    Error err;
    if (!guard_check_site(guard, call->request, call->route->access == ACCESS_CONTROL, &err)) {
        respond_error(call->request, MHD_HTTP_FORBIDDEN, "%s", err.message);
    } else if (!guard_has_token(guard, call->request)) {
        response_add_header(call->request, "WWW-Authenticate", "Bearer");
        respond_error(call->request, MHD_HTTP_UNAUTHORIZED, "this server needs the header Authorization: Bearer TOKEN");
    }
    return !call->request->status;
}

static void refuse_method(const Call *call)
{
    AUTO(buffer_free) Buffer methods = {0};
    const char *rest = call->route->methods;
    for (Span method; words_next(&rest, &method);)
        buffer_printf(&methods, "%s%.*s", methods.size ? ", " : "", SPAN_ARGS(method));
    response_add_header(call->request, "Allow", methods.data);
    respond_error(call->request, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s", methods.data);
}

static void begin(void *context, HttpRequest *request)
{
    Server *server = context;
    const Call call = find_route(server, request);
    if (!call.route) {
        respond_error(request, MHD_HTTP_NOT_FOUND, "there is no such route; /openapi.yaml lists them");
    } else if (words_find(call.route->methods, span_of(request->method)) < 0) {
        refuse_method(&call);
    } else if (call.route->access != ACCESS_OPEN && !check_access(&call)) {
        server->statistics.refusals[REFUSAL_ACCESS]++;
    } else if (server->is_stopping) {
        server->statistics.refusals[REFUSAL_STOPPING]++;
        respond_unavailable(request, 1, "the server is stopping");
    } else if (call.route->format == FORMAT_DOCUMENT && http_open_uploads(server->http) >= server->config->max_files) {
        server->statistics.refusals[REFUSAL_QUEUE]++;
        respond_unavailable(request, server->config->max_wait / 2, "there are too many documents in hand");
    }
    request->is_upload = call.route && call.route->format == FORMAT_DOCUMENT;
    request->close_after |= server->is_stopping;
}

static void respond(void *context, HttpRequest *request)
{
    Server *server = context;
    const Call call = find_route(server, request);
    if (request->is_too_large) {
        server->statistics.refusals[REFUSAL_SIZE]++;
        respond_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "the body is over %d bytes; send it in parts",
                      request->is_upload ? server->config->http.max_upload : server->config->http.max_body);
    } else {
        call.route->answer(&call);
    }
}

HttpHandler routes_handler(Server *server)
{
    return (HttpHandler){server, begin, respond, admission_abandon};
}
