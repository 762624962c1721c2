#include "cmd/serve/routes.h"

#include "cmd/serve/admission.h"
#include "cmd/serve/intake.h"
#include "cmd/serve/libre.h"
#include "cmd/serve/libre_languages.h"
#include "cmd/serve/prometheus.h"
#include "cmd/serve/response.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "tokenizers/text.h"

#include <stdlib.h>

typedef enum Access {
    ACCESS_OPEN,    /* it tells nothing of the models and changes nothing, or its address is a secret */
    ACCESS_GUARDED, /* see guard.h */
    ACCESS_KEYED,   /* guarded, and the token may be the parameter api_key, which is read before the answer */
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
    void (*libre)(Server *server, HttpRequest *request); /* for answer_libre */
    RequestFormat format; /* for translate; FORMAT_DOCUMENT marks every route that takes an upload */
    bool takes_name;      /* its id is any text, and not a number */
    bool lists_languages; /* -open_languages applies */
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
    intake_translate(call->server, call->request, call->route->format);
}

static void answer_libre(const Call *call)
{
    call->route->libre(call->server, call->request);
}

/* Both APIs have this route. */
static void translate_either(const Call *call)
{
    const json_t *fields = call->request->form.fields;
    const bool is_list = request_json_start(buffer_span(&call->request->body)) == '[';
    if (!is_list && (json_object_get(fields, "q") || json_object_get(fields, "target")))
        libre_translate(call->server, call->request);
    else
        intake_translate(call->server, call->request, FORMAT_OPENNMT);
}

static void download(const Call *call)
{
    if (!downloads_send(&call->server->downloads, call->id, call->request))
        respond_error(call->request, MHD_HTTP_NOT_FOUND, "there is no such file; it may have expired");
}

/* Where the type says neither JSON nor text, as with curl's default, a list of objects is taken for JSON. */
static void invoke(const Call *call)
{
    const char *type = http_header(call->request, "Content-Type"), *body = buffer_span(&call->request->body).data;
    body += strspn(body, TEXT_BYTE_ORDER_MARK " \t\r\n");
    const bool looks_like_json = body[0] == '[' && body[1 + strspn(body + 1, " \t\r\n")] == '{';
    const bool is_json = type && strcasestr(type, "json"), is_text = type && strcasestr(type, "text/");
    intake_translate(call->server, call->request,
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
    const ServedModel *model = intake_find_model(call->server, call->id);
    const bool is_loaded = model && model_worker_state(model->worker).is_loaded;
    if (is_loaded)
        model_worker_set_loaded(model->worker, false);
    AUTO_FREE char *error = mem_format(model ? "Model '%s' is not loaded" : "No such model '%s'", call->id);
    respond_for_model(call, is_loaded ? NULL : error);
}

/* A model has one device. Off its GPU it is simply unloaded, and the next request brings it back. */
static void move_model(const Call *call)
{
    const ServedModel *model = intake_find_model(call->server, call->id);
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
    {"/translate", "POST", ACCESS_KEYED, translate_either},
    {"/translate_file", "POST", ACCESS_KEYED, answer_libre, .format = FORMAT_DOCUMENT, .libre = libre_translate_file},
    {DOWNLOAD_PATH, READ, ACCESS_OPEN, download, .takes_name = true},
    {"/detect", "POST", ACCESS_KEYED, answer_libre, .libre = libre_detect},
    {"/languages", READ, ACCESS_KEYED, answer_libre, .libre = libre_list_languages, .lists_languages = true},
    {"/frontend/settings", READ, ACCESS_KEYED, answer_libre, .libre = libre_settings, .lists_languages = true},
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
        if (route->takes_name || (!path[size + digits] && (digits > 0) == takes_id && digits <= LONGEST_ID)) {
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

/* LibreTranslate's clients know a wrong key by the status 403. */
static void refuse_token(const Call *call, const char *key)
{
    call->server->statistics.refusals[REFUSAL_ACCESS]++;
    if (key) {
        respond_error(call->request, MHD_HTTP_FORBIDDEN, "the api_key is not this server's token");
        return;
    }
    response_add_header(call->request, "WWW-Authenticate", "Bearer");
    respond_error(call->request, MHD_HTTP_UNAUTHORIZED, "this server needs the header Authorization: Bearer TOKEN%s%s",
                  call->route->access == ACCESS_KEYED ? ", or the token as api_key" : "",
                  call->route->lists_languages ? "; -open_languages would waive it here" : "");
}

static void check_access(const Call *call)
{
    const Guard *guard = call->server->guard;
    HttpRequest *request = call->request;
    const bool is_keyed = call->route->access == ACCESS_KEYED;
    const bool needs_token = !(call->route->lists_languages && guard->open_languages);
    Error err;
    if (!guard_check_site(guard, request, call->route->access == ACCESS_CONTROL, &err)) {
        call->server->statistics.refusals[REFUSAL_ACCESS]++;
        respond_error(request, MHD_HTTP_FORBIDDEN, "%s", err.message);
    } else if (needs_token && !guard_has_token(guard, request, is_keyed ? http_parameter(request, "api_key") : NULL)) {
        request->awaits_key = is_keyed;
        if (!is_keyed)
            refuse_token(call, NULL);
    }
}

static void refuse_upload(const Call *call)
{
    call->server->statistics.refusals[REFUSAL_QUEUE]++;
    respond_unavailable(call->request, call->server->config->max_wait / 2, "there are too many documents in hand");
}

/* An upload whose key is in its body takes a place only once that is read, and so is checked again then. */
static void check_uploads(const Call *call)
{
    if (call->request->is_upload && http_open_uploads(call->server->http) >= call->server->config->http.max_files)
        refuse_upload(call);
}

/* Returns whether the request is a browser's preflight, which it answers. */
static bool allow_origin(const Call *call)
{
    HttpRequest *request = call->request;
    const char *origin = guard_allowed_origin(call->server->guard, request);
    if (!origin || call->route->access == ACCESS_CONTROL)
        return false;
    response_add_header(request, "Access-Control-Allow-Origin", origin);
    response_add_header(request, "Access-Control-Expose-Headers", "Content-Disposition, Retry-After, Review-Count");
    if (strcmp(request->method, "OPTIONS") != 0)
        return false;
    response_add_header(request, "Access-Control-Allow-Methods", "GET, POST");
    response_add_header(request, "Access-Control-Allow-Headers", "Authorization, Content-Type");
    response_add_header(request, "Access-Control-Max-Age", "7200");
    request->status = MHD_HTTP_NO_CONTENT;
    return true;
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
    request->is_upload = call.route && call.route->format == FORMAT_DOCUMENT;
    request->close_after |= server->is_stopping;
    if (!call.route)
        respond_error(request, MHD_HTTP_NOT_FOUND, "there is no such route; /openapi.yaml lists them");
    else if (allow_origin(&call))
        return;
    else if (words_find(call.route->methods, span_of(request->method)) < 0)
        refuse_method(&call);
    else if (call.route->access != ACCESS_OPEN)
        check_access(&call);
    if (!request->status && server->is_stopping) {
        server->statistics.refusals[REFUSAL_STOPPING]++;
        respond_unavailable(request, 1, "the server is stopping");
    }
    if (!request->status)
        check_uploads(&call);
}

/* Reads the form, and checks the key in it. False after an error response. */
static bool read_parameters(const Call *call)
{
    HttpRequest *request = call->request;
    const Span body = buffer_span(&request->body);
    Error err;
    const bool ok =
        http_read_form(request, request->is_upload || request_json_start(body) == '[' ? span_of("") : body, &err);
    const char *key = form_text(&request->form, "api_key");
    if (request->awaits_key && !guard_has_token(call->server->guard, request, key)) {
        refuse_token(call, key);
    } else if (!ok) {
        admission_refuse(call->server, request, MHD_HTTP_BAD_REQUEST, &err);
    } else if (request->awaits_key) {
        check_uploads(call);
        request->awaits_key = request->status != 0;
    }
    return !request->status;
}

static void respond(void *context, HttpRequest *request)
{
    Server *server = context;
    const Call call = find_route(server, request);
    if (request->is_too_large) {
        server->statistics.refusals[REFUSAL_SIZE]++;
        respond_error(request, MHD_HTTP_CONTENT_TOO_LARGE, "the body is over %d bytes; send it in parts",
                      request->is_upload ? server->config->http.max_upload : server->config->http.max_body);
    } else if (request->lacks_room) {
        refuse_upload(&call);
    } else if (call.route->access != ACCESS_KEYED || read_parameters(&call)) {
        call.route->answer(&call);
    }
}

HttpHandler routes_handler(Server *server)
{
    return (HttpHandler){server, begin, respond, admission_abandon};
}
