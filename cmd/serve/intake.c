#include "cmd/serve/intake.h"

#include "cmd/serve/admission.h"
#include "cmd/serve/response.h"
#include "cmd/serve/upload_formats.h"
#include "core/base/words.h"

#include <stdio.h>

ServedModel *intake_find_model(Server *server, const char *id)
{
    char *end;
    const json_int_t number = strtoll(id, &end, 10);
    const int index = end > id && !*end ? catalog_find(server->catalog, number) : -1;
    return index >= 0 ? &server->models[index] : NULL;
}

static unsigned choose_model(Server *server, AdmittedRequest *admitted, Error *err)
{
    const TranslateRequest *request = &admitted->request;
    if (request->has_other_id && server->model_count > 1)
        return refuse(err, MHD_HTTP_BAD_REQUEST, "the items have different ids; send each model its own request");
    const char *id = request->has_id ? NULL : http_parameter(admitted->http, "id");
    char number[32];
    snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, request->id);
    const bool is_only = !id && !request->has_id && server->model_count == 1;
    admitted->model = is_only ? server->models : intake_find_model(server, id ? id : number);
    return admitted->model
               ? MHD_HTTP_OK
               : refuse(err, MHD_HTTP_NOT_FOUND, "No such model '%s'; give an id that /models lists", id ? id : number);
}

/* The file is the body, or a field of a form. Its name only tells its format. */
static unsigned read_upload(AdmittedRequest *admitted, Error *err)
{
    HttpRequest *http = admitted->http;
    TranslateRequest *request = &admitted->request;
    const bool is_form = http->form.processor != NULL;
    if (!http_read_form(http, span_of(""), err) ||
        !request_set_terms(request, json_object_get(http->form.fields, "glossary"), err))
        return MHD_HTTP_BAD_REQUEST;
    if (is_form && !http->form.file_name)
        return refuse(err, MHD_HTTP_BAD_REQUEST, "the form needs a file, in the field \"file\"");
    const char *named = form_text(&http->form, "format"), *name = http_parameter(http, "name");
    name = name ? name : http->form.file_name;
    named = named ? named : name ? upload_extension(name) : "";
    if (!named[0])
        return refuse(err, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "this route takes a document, such as ?name=book.epub");
    const DocumentFormat *format = upload_format_find(named, err);
    if (!format)
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    const char *bilingual = http_parameter(http, "bilingual");
    const DocumentOptions options = {
        .source_language = entry_language(admitted->model->entry, request->languages, SOURCE).data,
        .target_language = entry_language(admitted->model->entry, request->languages, TARGET).data,
        .encoding = http_parameter(http, "encoding"),
        .bilingual = bilingual && words_contain("1 true yes on", span_of(bilingual)),
    };
    request->upload = upload_create(format, is_form ? &http->form.file : &http->body, &options);
    return MHD_HTTP_OK;
}

static void send_reply(Server *server, AdmittedRequest *admitted)
{
    (void)server;
    HttpRequest *http = admitted->http;
    TranslateRequest *request = &admitted->request;
    http->status = MHD_HTTP_OK;
    http->content_type = request->format == FORMAT_LINES ? "text/plain; charset=utf-8" : JSON_TYPE;
    if (request->upload) {
        http->content_type = request->upload->format->media_type;
        response_add_header(http, "Content-Disposition", "attachment");
        response_add_review_count(http, request->review_count);
    }
    http->reply = request->reply;
    request->reply = (Buffer){0};
}

void intake_translate(Server *server, HttpRequest *http, RequestFormat format)
{
    LanguagePair languages;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const char *name = http_parameter(http, language_keys[side]);
        languages.name[side] = span_of(name ? name : "");
    }
    AdmittedRequest admitted = {http, send_reply, .request = {format, .languages = languages}};
    Error err;
    unsigned status = MHD_HTTP_OK;
    if (format != FORMAT_DOCUMENT)
        status = request_read(&admitted.request, format, buffer_span(&http->body), languages,
                              server->config->max_sentences, &err);
    if (status == MHD_HTTP_OK)
        status = choose_model(server, &admitted, &err);
    if (status == MHD_HTTP_OK && format == FORMAT_DOCUMENT)
        status = read_upload(&admitted, &err);
    admission_open(server, &admitted, status, &err);
}
