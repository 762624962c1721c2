#include "cmd/serve/libre_languages.h"

#include "cmd/serve/admission.h"
#include "cmd/serve/detection.h"
#include "cmd/serve/intake.h"
#include "cmd/serve/response.h"
#include "cmd/serve/upload_formats.h"
#include "core/base/words.h"
#include "data/text/languages.h"
#include "tokenizers/text.h"

#include <strings.h>

enum { LONGEST_SHOWN = 40 };

/* The result has a place for each served language. */
static bool *partners(const PairTable *pairs, int model, Side side, int language)
{
    bool *marks = mem_alloc((size_t)pairs->language_count + 1, sizeof *marks);
    pair_table_mark(pairs, model, side, language, marks);
    return marks;
}

static bool *all_languages(const PairTable *pairs, int model)
{
    bool *marks = partners(pairs, model, SOURCE, NO_LANGUAGE);
    pair_table_mark(pairs, model, TARGET, NO_LANGUAGE, marks);
    return marks;
}

static int first_marked(const PairTable *pairs, const bool *marks)
{
    const bool *found = memchr(marks, true, (size_t)pairs->language_count);
    return found ? (int)(found - marks) : NO_LANGUAGE;
}

static bool check_has_pairs(const PairTable *pairs, ServedPair *first, Error *err)
{
    return pair_table_default(pairs, ANY_MODEL, first) ||
           fail(err, "this server does not know its model's languages; start it with -src_lang and -tgt_lang");
}

bool libre_read_languages(const Server *server, const Form *form, int languages[SIDE_COUNT], Error *err)
{
    const PairTable *pairs = server->pairs;
    if (!check_has_pairs(pairs, &(ServedPair){0}, err))
        return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const char *name = form_text(form, side_name(side));
        if (!name)
            return fail(err, "the request needs \"%s\", a code that /languages lists", side_name(side));
        const bool is_auto = side == SOURCE && strcasecmp(name, "auto") == 0;
        languages[side] = is_auto ? NO_LANGUAGE : pair_table_language(pairs, name);
        if (languages[side] == NO_LANGUAGE && !is_auto)
            return fail(err, "%.*s is not supported; /languages lists what is",
                        SPAN_ARGS(text_shorten(span_of(name), LONGEST_SHOWN)));
    }
    const int source = languages[SOURCE], target = languages[TARGET];
    AUTO_FREE bool *sources = partners(pairs, ANY_MODEL, TARGET, target);
    if (source == NO_LANGUAGE)
        return first_marked(pairs, sources) != NO_LANGUAGE ||
               fail(err, "%s is not available as a target", pairs->languages[target].name);
    return source == target || pair_table_find(pairs, source, target, &(ServedPair){0}) ||
           fail(err, "%s is not available as a target from %s", pairs->languages[target].name,
                pairs->languages[source].name);
}

static json_t *detected_json(const PairTable *pairs, Detected detected)
{
    return json_pack("{s:f, s:s}", "confidence", (double)detected.confidence, "language",
                     pairs->languages[detected.language].code);
}

/* The target's own language is accepted only when the detector is sure of it, since the text then stays untranslated.
 */
static unsigned detect_source(const PairTable *pairs, const TranslateRequest *request, bool is_html, int target,
                              Detected *source, Error *err)
{
    enum { SURE = 51 };
    AUTO_FREE bool *is_candidate = partners(pairs, ANY_MODEL, TARGET, target);
    ServedPair usual;
    const bool is_usual = pair_table_default(pairs, ANY_MODEL, &usual) && is_candidate[usual.language[SOURCE]];
    *source = (Detected){is_usual ? usual.language[SOURCE] : first_marked(pairs, is_candidate), 0};
    is_candidate[target] = true;
    Detection detection;
    if (!detection_run(pairs, is_candidate, request, is_html, &detection, err))
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    if (detection.foreign) {
        const char *name = language_english_name(span_of(detection.foreign));
        return refuse(err, MHD_HTTP_BAD_REQUEST, "the text seems to be %s, which is not supported; or name its source",
                      name ? name : detection.foreign);
    }
    for (int i = detection.count; i-- > 0;)
        if (detection.items[i].language != target || detection.items[i].confidence >= SURE)
            *source = detection.items[i];
    return MHD_HTTP_OK;
}

unsigned libre_choose_pair(const Server *server, Form *form, const TranslateRequest *request, bool is_html,
                           ServedPair *pair, Error *err)
{
    const PairTable *pairs = server->pairs;
    int languages[SIDE_COUNT];
    if (!libre_read_languages(server, form, languages, err))
        return MHD_HTTP_BAD_REQUEST;
    if (languages[SOURCE] == NO_LANGUAGE) {
        Detected source;
        const unsigned status = detect_source(pairs, request, is_html, languages[TARGET], &source, err);
        if (status != MHD_HTTP_OK)
            return status;
        json_object_set_new(form->fields, DETECTED_FIELD, detected_json(pairs, source));
        languages[SOURCE] = source.language;
    }
    const bool is_same = languages[SOURCE] == languages[TARGET];
    REQUIRE(is_same ? pair_table_default(pairs, ANY_MODEL, pair)
                    : pair_table_find(pairs, languages[SOURCE], languages[TARGET], pair));
    memcpy(pair->language, languages, sizeof languages);
    return MHD_HTTP_OK;
}

static bool read_model(Server *server, HttpRequest *http, int *index)
{
    const char *id = http_parameter(http, "id");
    const ServedModel *model = id ? intake_find_model(server, id) : NULL;
    *index = model ? (int)(model - server->models) : ANY_MODEL;
    if (id && !model)
        respond_error(http, MHD_HTTP_NOT_FOUND, "No such model '%s'", id);
    return model || !id;
}

static json_t *language_json(const PairTable *pairs, int language)
{
    return json_pack("{s:s, s:s}", "code", pairs->languages[language].code, "name", pairs->languages[language].name);
}

void libre_list_languages(Server *server, HttpRequest *http)
{
    const PairTable *pairs = server->pairs;
    int model;
    if (!read_model(server, http, &model))
        return;
    AUTO_FREE bool *is_listed = all_languages(pairs, model);
    json_t *list = json_array();
    for (int source = 0; source < pairs->language_count; source++) {
        if (!is_listed[source])
            continue;
        AUTO_FREE bool *is_target = partners(pairs, model, SOURCE, source);
        json_t *item = language_json(pairs, source), *targets = json_array();
        for (int target = 0; target < pairs->language_count; target++)
            if (is_target[target])
                json_array_append_new(targets, json_string(pairs->languages[target].code));
        json_object_set_new(item, "targets", targets);
        json_array_append_new(list, item);
    }
    respond_json(http, MHD_HTTP_OK, list);
}

void libre_settings(Server *server, HttpRequest *http)
{
    enum { NO_LIMIT = -1, TYPING_MILLISECONDS = 500 };
    int model;
    if (!read_model(server, http, &model))
        return;
    AUTO(buffer_free) Buffer extensions = {0};
    upload_list_extensions(&extensions);
    json_t *formats = json_array(), *languages = NULL;
    const char *rest = extensions.data;
    for (Span extension; words_next(&rest, &extension);)
        json_array_append_new(formats, json_sprintf(".%.*s", SPAN_ARGS(extension)));
    ServedPair pair;
    if (pair_table_default(server->pairs, model, &pair))
        languages = json_pack("{s:o, s:o}", "source", language_json(server->pairs, pair.language[SOURCE]), "target",
                              language_json(server->pairs, pair.language[TARGET]));
    const bool needs_key = server->guard->token.size > 0;
    respond_json(http, MHD_HTTP_OK,
                 json_pack("{s:b, s:i, s:b, s:i, s:b, s:o*, s:b, s:o}", "apiKeys", needs_key, "charLimit", NO_LIMIT,
                           "filesTranslation", true, "frontendTimeout", TYPING_MILLISECONDS, "keyRequired", needs_key,
                           "language", languages, "suggestions", false, "supportedFilesFormat", formats));
}

/* As in LibreTranslate, a text that tells nothing gets some language with a confidence of 0. */
void libre_detect(Server *server, HttpRequest *http)
{
    const PairTable *pairs = server->pairs;
    AUTO(request_free) TranslateRequest request = {0};
    AUTO_FREE bool *is_candidate = all_languages(pairs, ANY_MODEL);
    Error err;
    ServedPair first;
    Detection detection;
    unsigned status =
        request_read_texts(&request, json_object_get(http->form.fields, "q"), server->config->max_sentences, &err);
    if (status == MHD_HTTP_OK && !check_has_pairs(pairs, &first, &err))
        status = MHD_HTTP_BAD_REQUEST;
    if (status == MHD_HTTP_OK && !detection_run(pairs, is_candidate, &request, false, &detection, &err))
        status = MHD_HTTP_INTERNAL_SERVER_ERROR;
    if (status != MHD_HTTP_OK) {
        admission_refuse(server, http, status, &err);
        return;
    }
    if (detection.count == 0)
        detection.items[detection.count++] = (Detected){first.language[SOURCE], 0};
    json_t *list = json_array();
    for (int i = 0; i < detection.count; i++)
        json_array_append_new(list, detected_json(pairs, detection.items[i]));
    respond_json(http, MHD_HTTP_OK, list);
}
