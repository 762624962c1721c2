#include "data/corpus/json_pairs.h"

#include "core/base/span.h"
#include "data/corpus/sides.h"

#include <jansson.h>

typedef struct JsonLines {
    SideChoice choice;
    Span names[MAX_FIELDS], texts[MAX_FIELDS];
    int count;
} JsonLines;

static Span text_of(const json_t *value)
{
    return json_is_string(value) ? (Span){json_string_value(value), json_string_length(value)} : span_of("");
}

static void add_field(JsonLines *json, Span name, const json_t *value)
{
    if (json->count == MAX_FIELDS || !(json_is_string(value) || json_is_null(value)))
        return;
    json->names[json->count] = name;
    json->texts[json->count++] = text_of(value);
}

static void list_fields(JsonLines *json, json_t *record)
{
    json_t *nested = json_object_get(record, "translation"), *fields = json_is_object(nested) ? nested : record, *value;
    /* Where the languages differ from one record to the next, there are two lists. */
    const json_t *languages = json_object_get(fields, "language"), *texts = json_object_get(fields, "translation");
    json->count = 0;
    for (size_t i = 0; i < json_array_size(languages); i++)
        add_field(json, text_of(json_array_get(languages, i)), json_array_get(texts, i));
    const char *key;
    json_object_foreach(fields, key, value) add_field(json, span_of(key), value);
}

static json_t *parse_record(Span line, Error *err)
{
    json_error_t error;
    json_t *record = json_loadb(line.data, line.size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
    if (json_is_object(record))
        return record;
    error_set(err, ERROR_FAILED, "is not a JSON object (%s); JSON lines have one on each line, as `jq -c '.[]'` writes",
              record ? "it is a list" : error.text);
    json_decref(record);
    return NULL;
}

/* Leaves the pair empty if the record lacks a side. */
static bool read_record(PairFile *file, Span line, Span pair[SIDE_COUNT], Error *err)
{
    JsonLines *json = file->state;
    json_auto_t *record = parse_record(line, err);
    if (!record)
        return lines_reject(file->lines[0], err);
    list_fields(json, record);
    int chosen[SIDE_COUNT];
    if (!sides_choose(&json->choice, json->names, json->count, chosen, err))
        return fail_within(err, "%s", lines_name(file->lines[0]));
    for (Side side = SOURCE; side < SIDE_COUNT && chosen[SOURCE] != NO_FIELD && chosen[TARGET] != NO_FIELD; side++) {
        if (!pair_text_to_line(json->texts[chosen[side]], &file->sentences[side], err))
            return lines_reject(file->lines[0], err);
        pair[side] = buffer_span(&file->sentences[side]);
    }
    return true;
}

static bool open_json(PairFile *file, Error *err)
{
    (void)err;
    ((JsonLines *)file->state)->choice = (SideChoice){{file->language[SOURCE], file->language[TARGET]}, &file->found};
    return true;
}

static LineStatus next_pair(PairFile *file, Span pair[SIDE_COUNT], Error *err)
{
    LineReader *reader = file->lines[0];
    LineStatus status;
    for (Span line; (status = lines_next(reader, &line, err)) == LINE_READ;) {
        file->line = lines_number(reader);
        pair[SOURCE] = pair[TARGET] = span_of("");
        if (!span_trimmed(line).size)
            continue;
        if (!lines_fault(reader) && !read_record(file, line, pair, err))
            return LINE_FAILED;
        if (lines_fault(reader))
            pair[SOURCE] = line;
        if (lines_fault(reader) || (pair[SOURCE].size && pair[TARGET].size))
            return LINE_READ;
        file->incomplete++;
    }
    if (status == LINE_FAILED || sides_check_found(&((JsonLines *)file->state)->choice, err))
        return status;
    error_prefix(err, "%s", lines_name(reader));
    return LINE_FAILED;
}

static void close_json(PairFile *file)
{
    JsonLines *json = file->state;
    side_choice_free(&json->choice);
}

const PairFormat json_pairs = {sizeof(JsonLines), open_json, next_pair, close_json};
