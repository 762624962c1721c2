#include "cmd/serve/request.h"

#include "cmd/serve/upload_formats.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "models/search/config.h"
#include "models/translate/paragraphs.h"
#include "tokenizers/text.h"

#include <microhttpd.h>
#include <stdlib.h>

typedef struct Reader {
    TranslateRequest *request;
    int max_sentences;
    bool too_many;
    ByteRange language[SIDE_COUNT]; /* of the next item */
} Reader;

const char *const language_keys[SIDE_COUNT] = {"src_lang", "tgt_lang"};

static ByteRange keep(TranslateRequest *request, Span text)
{
    const ByteRange range = {request->text.size, request->text.size + text.size};
    buffer_append(&request->text, text);
    return range;
}

static bool add_item(Reader *reader, Span source, Span reference, Error *err)
{
    TranslateRequest *request = reader->request;
    reader->too_many = request->count == reader->max_sentences;
    if (reader->too_many)
        return fail(err, "the request has over %d sentences; send it in parts", reader->max_sentences);
    RESERVE(request->items, request->capacity, (size_t)request->count + 1);
    RequestItem *item = &request->items[request->count++];
    item->source = keep(request, source);
    item->reference = keep(request, reference);
    memcpy(item->language, reader->language, sizeof item->language);
    request->work += item_work(item);
    return true;
}

/* As in a file, CR ends the lines of a text that has no LF. */
static const char *line_ending(Span text)
{
    return memchr(text.data, '\n', text.size) ? "\n" : "\r";
}

static bool next_line(Span *rest, const char *ending, Span *line)
{
    if (rest->size == 0)
        return false;
    *line = span_cut(rest, ending);
    span_drop_suffix(line, "\r");
    return true;
}

static bool read_lines(Reader *reader, Span text, Error *err)
{
    const char *ending = line_ending(text);
    for (Span line; next_line(&text, ending, &line);) {
        if (text_valid_prefix(line) < line.size || memchr(line.data, '\0', line.size))
            return fail(err, "line %d is not text in UTF-8", reader->request->count + 1);
        if (!add_item(reader, line, span_of(""), err))
            return false;
    }
    return true;
}

static bool add_paragraphs(Reader *reader, Span text, Error *err)
{
    AUTO(paragraph_joiner_free) ParagraphJoiner joiner = {0};
    bool ok = true;
    const char *ending = line_ending(text);
    Span paragraph;
    for (Span line; ok && next_line(&text, ending, &line);)
        ok = !paragraph_joiner_add(&joiner, line, false, &paragraph) || add_item(reader, paragraph, span_of(""), err);
    return ok && (!paragraph_joiner_end(&joiner, &paragraph) || add_item(reader, paragraph, span_of(""), err));
}

static Span string_span(const json_t *string)
{
    return json_is_string(string) ? (Span){json_string_value(string), json_string_length(string)} : span_of("");
}

bool request_is_blank(const json_t *value)
{
    return !value || json_is_null(value) || (json_is_string(value) && !json_string_length(value));
}

bool request_whole_number(const json_t *value, json_int_t *number)
{
    if (!json_is_string(value)) {
        *number = json_integer_value(value);
        return json_is_integer(value);
    }
    char *end;
    *number = strtoll(json_string_value(value), &end, 10);
    return end > json_string_value(value) && !*end;
}

/* In these two, a key that is absent or null changes nothing. */
static bool read_id(TranslateRequest *request, const json_t *object, Error *err)
{
    const json_t *value = json_object_get(object, "id");
    json_int_t id;
    if (!value || json_is_null(value))
        return true;
    const bool is_number = request_whole_number(value, &id);
    if (request->has_id) {
        request->has_other_id |= !is_number || id != request->id;
        return true;
    }
    request->has_id = true;
    request->id = id;
    return is_number || fail(err, "\"id\" must be a whole number");
}

static bool read_n_best(TranslateRequest *request, const json_t *item, Error *err)
{
    const json_t *value = json_object_get(item, "n_best");
    json_int_t n_best;
    if (!value || json_is_null(value))
        return true;
    if (!request_whole_number(value, &n_best) || n_best < 1 || n_best > MAX_BEAM_SIZE)
        return fail(err, "\"n_best\" must be a whole number from 1 to the beam size");
    if (request->n_best && n_best != request->n_best)
        return fail(err, "\"n_best\" is not that of the earlier items; it holds for the whole request");
    request->n_best = (int)n_best;
    return true;
}

static bool read_languages(Reader *reader, const json_t *object, Error *err)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const json_t *value = json_object_get(object, language_keys[side]);
        if (value && !json_is_string(value) && !json_is_null(value))
            return fail(err, "\"%s\" must be a string, such as \"de\"", language_keys[side]);
        reader->language[side] = keep(reader->request, string_span(value));
    }
    return true;
}

static bool read_items(Reader *reader, const json_t *items, Error *err)
{
    if (json_array_size(items) == 0)
        return fail(err, "expected a list such as [{\"src\": \"Some text.\"}]");
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const json_t *source = json_object_get(item, "src"), *reference = json_object_get(item, "ref");
        if (!json_is_string(source))
            return fail(err, "item %zu needs \"src\", a string", i + 1);
        if (reference && !json_is_string(reference) && !json_is_null(reference))
            return fail(err, "item %zu: \"ref\" must be a string", i + 1);
        if (!read_id(reader->request, item, err) || !read_n_best(reader->request, item, err) ||
            !read_languages(reader, item, err))
            return fail_within(err, "item %zu", i + 1);
        if (!add_item(reader, string_span(source), string_span(reference), err))
            return false;
    }
    return true;
}

static bool read_text_object(Reader *reader, const json_t *document, Error *err)
{
    const json_t *text = json_object_get(document, "text");
    if (!json_is_string(text))
        return fail(err, "expected an object such as {\"text\": \"Some text.\"}");
    return read_id(reader->request, document, err) && read_languages(reader, document, err) &&
           request_set_terms(reader->request, json_object_get(document, "glossary"), err) &&
           add_paragraphs(reader, string_span(text), err);
}

/* Before parsing, since Jansson recurses, and its own limit is in the thousands. */
static bool is_too_deep(Span json)
{
    int depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < json.size && depth <= MAX_JSON_DEPTH; i++) {
        const char byte = json.data[i];
        if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            i += byte == '\\';
        else
            depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
    }
    return depth > MAX_JSON_DEPTH;
}

char request_json_start(Span body)
{
    return body.data[strspn(body.data, TEXT_BYTE_ORDER_MARK " \t\r\n")];
}

json_t *request_parse_json(Span body, Error *err)
{
    span_drop_prefix(&body, TEXT_BYTE_ORDER_MARK);
    if (is_too_deep(body)) {
        error_set(err, ERROR_FAILED, "the JSON is nested over %d deep", MAX_JSON_DEPTH);
        return NULL;
    }
    json_error_t fault;
    json_t *root = json_loadb(body.data, body.size, JSON_DECODE_ANY, &fault);
    if (!root && json_error_code(&fault) == json_error_null_character)
        error_set(err, ERROR_FAILED, "line %d, column %d: text cannot hold \\u0000", fault.line, fault.column);
    else if (!root)
        error_set(err, ERROR_FAILED, "the body is not JSON in UTF-8: line %d, column %d: %s", fault.line, fault.column,
                  fault.text);
    return root;
}

static bool read_json(Reader *reader, Span body, Error *err)
{
    json_auto_t *root = request_parse_json(body, err);
    return root && (reader->request->format == FORMAT_OPENNMT ? read_items(reader, root, err)
                                                              : read_text_object(reader, root, err));
}

static unsigned status_of(const Reader *reader, bool ok)
{
    return ok ? MHD_HTTP_OK : reader->too_many ? MHD_HTTP_CONTENT_TOO_LARGE : MHD_HTTP_BAD_REQUEST;
}

unsigned request_read(TranslateRequest *request, RequestFormat format, Span body, LanguagePair languages,
                      int max_sentences, Error *err)
{
    *request = (TranslateRequest){.format = format, .languages = languages, .status = MHD_HTTP_OK};
    span_drop_prefix(&body, TEXT_BYTE_ORDER_MARK);
    Reader reader = {request, max_sentences};
    return status_of(&reader, format == FORMAT_LINES ? read_lines(&reader, body, err) : read_json(&reader, body, err));
}

unsigned request_read_texts(TranslateRequest *request, const json_t *q, int max_sentences, Error *err)
{
    *request = (TranslateRequest){.format = FORMAT_TEXTS, .status = MHD_HTTP_OK};
    Reader reader = {request, max_sentences};
    bool ok = true;
    for (size_t i = 0; ok && i < (json_is_array(q) ? json_array_size(q) : 1); i++) {
        const json_t *text = json_is_array(q) ? json_array_get(q, i) : q;
        ok = json_is_string(text) ? add_item(&reader, string_span(text), span_of(""), err)
                                  : fail(err, "the request needs \"q\", a string or a list of strings");
    }
    return status_of(&reader, ok);
}

void request_make_fragments(TranslateRequest *request)
{
    Buffer fragments = {0};
    for (int i = 0; i < request->count; i++) {
        buffer_append(&fragments, request_source(request, i));
        buffer_append_byte(&fragments, '\0');
    }
    const DocumentOptions options = {request->languages.name[SOURCE].data, request->languages.name[TARGET].data};
    request->format = FORMAT_DOCUMENT;
    request->upload = upload_create(&fragments_format, &fragments, &options);
    buffer_free(&request->text);
}

void request_list_units(TranslateRequest *request)
{
    free(request->items);
    request->work = 0;
    request->count = request->upload->document->count;
    request->items = mem_alloc((size_t)request->count + 1, sizeof *request->items);
    for (int i = 0; i < request->count; i++) {
        request->items[i].source.end = request_source(request, i).size;
        request->work += item_work(&request->items[i]);
    }
}

bool request_set_terms(TranslateRequest *request, json_t *value, Error *err)
{
    if (request_is_blank(value))
        return true;
    request->terms = json_is_string(value) ? request_parse_json(string_span(value), err) : json_incref(value);
    return json_is_object(request->terms) ||
           fail(err, "\"glossary\" must be a JSON object such as {\"village\": \"Ortschaft\"}");
}

bool request_make_glossary(TranslateRequest *request, LanguagePair languages, Error *err)
{
    json_auto_t *terms = request->terms;
    request->terms = NULL;
    if (json_object_size(terms) == 0)
        return true;
    AUTO_FREE char *source = mem_format("%.*s", SPAN_ARGS(languages.name[SOURCE]));
    AUTO_FREE char *target = mem_format("%.*s", SPAN_ARGS(languages.name[TARGET]));
    request->glossary = glossary_create(source, target);
    const char *term;
    const json_t *translation;
    json_object_foreach(terms, term, translation)
    {
        if (!glossary_add(request->glossary, span_of(term), string_span(translation), err))
            return false;
    }
    return true;
}

LanguagePair request_languages(const TranslateRequest *request, int index)
{
    LanguagePair languages = request->languages;
    for (Side side = SOURCE; side < SIDE_COUNT && index < request->count; side++) {
        const ByteRange own = request->items[index].language[side];
        if (own.end > own.start)
            languages.name[side] = request_span(request, own);
    }
    return languages;
}

Span request_source(const TranslateRequest *request, int index)
{
    return request->upload ? request->upload->document->units[index].text
                           : request_span(request, request->items[index].source);
}

void request_free(TranslateRequest *request)
{
    json_decref(request->terms);
    glossary_free(request->glossary);
    for (int i = 0; i < request->count; i++)
        json_decref(request->items[i].result);
    free(request->items);
    upload_free(request->upload);
    buffer_free(&request->text);
    buffer_free(&request->reply);
    *request = (TranslateRequest){0};
}

void request_fail(TranslateRequest *request, unsigned status, const char *message)
{
    request->status = status;
    buffer_truncate(&request->reply, 0);
    buffer_append(&request->reply, span_of(message));
}
