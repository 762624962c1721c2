#include "cmd/serve/libre.h"

#include "cmd/serve/admission.h"
#include "cmd/serve/libre_languages.h"
#include "cmd/serve/reply.h"
#include "cmd/serve/response.h"
#include "cmd/serve/upload_formats.h"
#include "core/base/span.h"
#include "tokenizers/text.h"

#include <strings.h>

enum { LONGEST_FILE_NAME = 200 };

static bool field_is(const Form *form, const char *name, const char *value)
{
    return form_text(form, name) && strcasecmp(form_text(form, name), value) == 0;
}

/* Sets the model and the languages, for a request whose items are listed. */
static unsigned choose_model(Server *server, AdmittedRequest *admitted, Error *err)
{
    TranslateRequest *request = &admitted->request;
    Form *form = &admitted->http->form;
    ServedPair pair;
    const unsigned status =
        libre_choose_pair(server, form, request, !request->upload && field_is(form, "format", "html"), &pair, err);
    if (status != MHD_HTTP_OK)
        return status;
    admitted->model = &server->models[pair.model];
    request->languages = pair.names;
    request->is_verbatim = pair.language[SOURCE] == pair.language[TARGET];
    return MHD_HTTP_OK;
}

/* The first result for each text, and then the others that differ from those before them. */
static void list_results(const TranslateRequest *request, json_t *texts, json_t *alternatives)
{
    for (Span rest = buffer_span(&request->reply); request->upload && rest.size > 0;) {
        const Span text = span_of(rest.data);
        json_array_append_new(texts, reply_string(text));
        json_array_append_new(alternatives, json_array());
        rest = span_after(rest, MIN(text.size + 1, rest.size));
    }
    for (int i = 0; !request->upload && i < request->count; i++) {
        const json_t *ranks = request->items[i].result;
        json_t *others = json_array();
        for (size_t rank = 1; rank < json_array_size(ranks); rank++) {
            size_t first = 0;
            while (!json_equal(json_array_get(ranks, first), json_array_get(ranks, rank)))
                first++;
            if (first == rank && json_string_length(json_array_get(ranks, rank)) > 0)
                json_array_append(others, json_array_get(ranks, rank));
        }
        json_array_append(texts, json_array_get(ranks, 0));
        json_array_append_new(alternatives, others);
    }
}

/* Each member of the reply is a list if q is one. */
static void send_texts(Server *server, AdmittedRequest *admitted)
{
    (void)server;
    const json_t *fields = admitted->http->form.fields, *q = json_object_get(fields, "q");
    json_t *detected = json_object_get(fields, DETECTED_FIELD);
    json_auto_t *texts = json_array(), *alternatives = json_array(), *languages = json_array();
    list_results(&admitted->request, texts, alternatives);
    for (size_t i = 0; i < json_array_size(texts); i++)
        json_array_append(languages, detected);
    const bool is_list = json_is_array(q);
    if (json_array_size(texts) != (is_list ? json_array_size(q) : 1)) {
        respond_error(admitted->http, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory for the reply");
        return;
    }
    json_t *others = is_list ? alternatives : json_array_get(alternatives, 0);
    response_add_review_count(admitted->http, admitted->request.review_count);
    respond_json(admitted->http, MHD_HTTP_OK,
                 json_pack("{s:O, s:O*, s:O*}", "translatedText", is_list ? texts : json_array_get(texts, 0),
                           "detectedLanguage", detected && is_list ? languages : detected, "alternatives",
                           admitted->request.n_best > 1 ? others : NULL));
}

static unsigned read_options(const Form *form, TranslateRequest *request, Error *err)
{
    const json_t *value = json_object_get(form->fields, "alternatives");
    json_int_t alternatives = 0;
    if (!request_is_blank(value) && !request_whole_number(value, &alternatives))
        return refuse(err, MHD_HTTP_BAD_REQUEST, "\"alternatives\" must be a whole number");
    request->n_best = 1 + (int)MIN(MAX(alternatives, 0), MAX_BEAM_SIZE);
    if (form_text(form, "format") && !field_is(form, "format", "text") && !field_is(form, "format", "html"))
        return refuse(err, MHD_HTTP_BAD_REQUEST, "\"format\" must be text or html");
    return request_set_terms(request, json_object_get(form->fields, "glossary"), err) ? MHD_HTTP_OK
                                                                                      : MHD_HTTP_BAD_REQUEST;
}

void libre_translate(Server *server, HttpRequest *http)
{
    AdmittedRequest admitted = {http, send_texts};
    TranslateRequest *request = &admitted.request;
    Error err;
    unsigned status =
        request_read_texts(request, json_object_get(http->form.fields, "q"), server->config->max_sentences, &err);
    if (status == MHD_HTTP_OK)
        status = read_options(&http->form, request, &err);
    if (status == MHD_HTTP_OK)
        status = choose_model(server, &admitted, &err);
    if (status == MHD_HTTP_OK && !request->is_verbatim && field_is(&http->form, "format", "html"))
        request_make_fragments(request);
    admission_open(server, &admitted, status, &err);
}

/* The address that the client called, without the route. Only that client sees the reply, and no cache keeps it, so
 * false headers mislead nobody else. */
static char *base_url(const Server *server, const HttpRequest *http)
{
    const ServerConfig *config = server->config;
    if (config->public_url) {
        Span url = span_of(config->public_url);
        span_drop_suffix(&url, "/");
        return mem_format("%.*s", SPAN_ARGS(url));
    }
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]";
    const char *host = http_header(http, "Host"), *scheme = http_header(http, "X-Forwarded-Proto");
    const int root_size = (int)(strrchr(http->path, '/') - http->path);
    return mem_format("%s://%s%.*s", scheme && span_starts_with(span_of(scheme), "https") ? "https" : "http",
                      host && host[0] && !host[strspn(host, allowed)] ? host : server->listener.authority, root_size,
                      http->path);
}

/* book.de.epub for C:\Books\book.epub. */
static char *translated_name(const char *file_name, const char *language)
{
    const char *extension = upload_extension(file_name), *start = extension - 1;
    while (start > file_name && !strchr("/\\", start[-1]))
        start--;
    start += MIN(strspn(start, "."), (size_t)(extension - 1 - start));
    AUTO(buffer_free) Buffer stem = {0};
    text_append_valid(&stem, (Span){start, (size_t)(extension - 1 - start)});
    const Span shortened = text_shorten(buffer_span(&stem), LONGEST_FILE_NAME);
    return mem_format("%.*s%s%s.%s", SPAN_ARGS(shortened), stem.size ? "." : "", language, extension);
}

static void send_address(Server *server, AdmittedRequest *admitted)
{
    HttpRequest *http = admitted->http;
    TranslateRequest *request = &admitted->request;
    AUTO_FREE char *file_name = translated_name(http->form.file_name, request->upload->options.target_language);
    Error err;
    const char *name = downloads_add(&server->downloads, &request->reply, request->upload->format->media_type,
                                     file_name, upload_extension(file_name), &err);
    if (!name) {
        respond_error(http, MHD_HTTP_INTERNAL_SERVER_ERROR, "%s", err.message);
        return;
    }
    AUTO_FREE char *base = base_url(server, http);
    AUTO_FREE char *url = mem_format("%s" DOWNLOAD_PATH "%s", base, name);
    response_add_review_count(http, request->review_count);
    respond_json(http, MHD_HTTP_OK, json_pack("{s:o}", "translatedFileUrl", reply_string(span_of(url))));
}

/* Before the work, and by the sizes of the sources, so that no finished translation is ever turned away. */
static unsigned reserve_download(Server *server, AdmittedRequest *admitted, Error *err)
{
    size_t needed = admitted->download_size = MAX(admitted->http->form.file.size, SMALLEST_DOWNLOAD);
    if (needed > server->downloads.limit)
        return refuse(err, MHD_HTTP_CONTENT_TOO_LARGE, "the file is over %zu bytes; send it to /document",
                      server->downloads.limit);
    const AdmittedRequest *other;
    LIST_FOREACH (other, &server->admissions, link)
        needed += other->download_size;
    return downloads_make_room(&server->downloads, needed)
               ? MHD_HTTP_OK
               : refuse(err, MHD_HTTP_SERVICE_UNAVAILABLE, "there is no room, until other translations are downloaded");
}

static unsigned read_file(Server *server, AdmittedRequest *admitted, Error *err)
{
    Form *form = &admitted->http->form;
    if (!form->file_name || !upload_extension(form->file_name)[0])
        return refuse(err, MHD_HTTP_BAD_REQUEST,
                      "expected a multipart form whose \"file\" has a name such as book.epub");
    const DocumentFormat *format = upload_format_find(upload_extension(form->file_name), err);
    int languages[SIDE_COUNT];
    if (!format || !libre_read_languages(server, form, languages, err) ||
        !request_set_terms(&admitted->request, json_object_get(form->fields, "glossary"), err))
        return MHD_HTTP_BAD_REQUEST;
    const unsigned status = reserve_download(server, admitted, err);
    if (status != MHD_HTTP_OK)
        return status;
    const ServedLanguage *served = server->pairs->languages;
    const DocumentOptions options = {languages[SOURCE] == NO_LANGUAGE ? NULL : served[languages[SOURCE]].code,
                                     served[languages[TARGET]].code};
    admitted->request.upload = upload_create(format, &form->file, &options);
    return MHD_HTTP_OK;
}

void libre_translate_file(Server *server, HttpRequest *http)
{
    AdmittedRequest admitted = {http, send_address, choose_model, .request = {FORMAT_DOCUMENT}};
    Error err;
    const unsigned status = read_file(server, &admitted, &err);
    admission_open(server, &admitted, status, &err);
}
