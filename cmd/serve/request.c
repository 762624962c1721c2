#include "cmd/serve/request.h"

#include "core/base/memory.h"
#include "core/base/span.h"
#include "tokenizers/split/paragraph.h"
#include "tokenizers/text.h"

#include <microhttpd.h>
#include <stdlib.h>

typedef struct Reader {
    TranslateRequest *order;
    int max_sentences;
    bool too_many;
} Reader;

static Extent keep(TranslateRequest *order, Span text)
{
    const Extent extent = {order->text.size, text.size};
    buffer_append(&order->text, text);
    return extent;
}

static bool add_sentence(Reader *reader, Span source, Span reference, Error *err)
{
    TranslateRequest *order = reader->order;
    reader->too_many = order->count == reader->max_sentences;
    if (reader->too_many)
        return fail(err, "the request has over %d sentences; send it in parts", reader->max_sentences);
    RESERVE(order->sentences, order->capacity, (size_t)order->count + 1);
    Sentence *sentence = &order->sentences[order->count++];
    sentence->source = keep(order, source);
    sentence->reference = keep(order, reference);
    order->work += sentence_work(sentence);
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
            return fail(err, "line %d is not text in UTF-8", reader->order->count + 1);
        if (!add_sentence(reader, line, span_of(""), err))
            return false;
    }
    return true;
}

static bool add_paragraphs(Reader *reader, Span text, Error *err)
{
    Paragraph paragraph = {0};
    bool ok = true;
    const char *ending = line_ending(text);
    for (Span line; ok && next_line(&text, ending, &line);) {
        if (!paragraph_takes(&paragraph, line)) {
            ok = add_sentence(reader, buffer_span(&paragraph.text), span_of(""), err);
            paragraph_clear(&paragraph);
        }
        paragraph_add(&paragraph, line);
    }
    ok = ok && (paragraph.line_count == 0 || add_sentence(reader, buffer_span(&paragraph.text), span_of(""), err));
    paragraph_free(&paragraph);
    return ok;
}

static Span string_span(const json_t *string)
{
    return json_is_string(string) ? (Span){json_string_value(string), json_string_length(string)} : span_of("");
}

/* Some clients put an id in quotes. */
static bool whole_number(const json_t *value, json_int_t *number)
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
static bool read_id(TranslateRequest *order, const json_t *object, Error *err)
{
    const json_t *value = json_object_get(object, "id");
    json_int_t id;
    if (!value || json_is_null(value))
        return true;
    const bool is_number = whole_number(value, &id);
    if (order->has_id) {
        order->has_other_id |= !is_number || id != order->id;
        return true;
    }
    order->has_id = true;
    order->id = id;
    return is_number || fail(err, "\"id\" must be a whole number");
}

static bool read_n_best(TranslateRequest *order, const json_t *item, Error *err)
{
    const json_t *value = json_object_get(item, "n_best");
    json_int_t n_best;
    if (!value || json_is_null(value))
        return true;
    if (!whole_number(value, &n_best) || n_best < 1 || n_best > MAX_BEAM_SIZE)
        return fail(err, "\"n_best\" must be a whole number from 1 to the beam size");
    if (order->n_best && n_best != order->n_best)
        return fail(err, "\"n_best\" is not that of the earlier items; it holds for the whole request");
    order->n_best = (int)n_best;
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
        if (!read_id(reader->order, item, err) || !read_n_best(reader->order, item, err))
            return fail_within(err, "item %zu", i + 1);
        if (!add_sentence(reader, string_span(source), string_span(reference), err))
            return false;
    }
    return true;
}

static bool read_document(Reader *reader, const json_t *document, Error *err)
{
    const json_t *text = json_object_get(document, "text");
    if (!json_is_string(text))
        return fail(err, "expected an object such as {\"text\": \"Some text.\"}");
    return read_id(reader->order, document, err) && add_paragraphs(reader, string_span(text), err);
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

static bool read_json(Reader *reader, Span body, Error *err)
{
    if (is_too_deep(body))
        return fail(err, "the JSON is nested over %d deep", MAX_JSON_DEPTH);
    json_error_t fault;
    json_t *root = json_loadb(body.data, body.size, JSON_DECODE_ANY, &fault);
    if (!root && json_error_code(&fault) == json_error_null_character)
        return fail(err, "line %d, column %d: text cannot hold \\u0000", fault.line, fault.column);
    if (!root)
        return fail(err, "the body is not JSON in UTF-8: line %d, column %d: %s", fault.line, fault.column, fault.text);
    const bool ok =
        reader->order->format == FORMAT_OPENNMT ? read_items(reader, root, err) : read_document(reader, root, err);
    json_decref(root);
    return ok;
}

unsigned request_read(TranslateRequest *order, RequestFormat format, Span body, int max_sentences, Error *err)
{
    *order = (TranslateRequest){.format = format, .status = MHD_HTTP_OK};
    span_drop_prefix(&body, TEXT_BYTE_ORDER_MARK);
    Reader reader = {order, max_sentences};
    if (format == FORMAT_LINES ? read_lines(&reader, body, err) : read_json(&reader, body, err))
        return MHD_HTTP_OK;
    return reader.too_many ? MHD_HTTP_CONTENT_TOO_LARGE : MHD_HTTP_BAD_REQUEST;
}

void request_free(TranslateRequest *order)
{
    for (int i = 0; i < order->count; i++)
        json_decref(order->sentences[i].result);
    free(order->sentences);
    buffer_free(&order->text);
    buffer_free(&order->reply);
    *order = (TranslateRequest){0};
}

void request_fail(TranslateRequest *order, unsigned status, const char *message)
{
    order->status = status;
    buffer_truncate(&order->reply, 0);
    buffer_append(&order->reply, span_of(message));
}
