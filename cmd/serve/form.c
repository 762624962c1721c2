#include "cmd/serve/form.h"

#include "cmd/serve/request.h"
#include "core/base/words.h"
#include "tokenizers/text.h"

/* For the post processor, which needs room for the headers of one part. */
enum { PROCESSOR_BYTES = 8 << 10 };

static bool add_to_field(Form *form, const char *name, const char *file_name, uint64_t offset, Span bytes)
{
    const int index = words_find(FORM_FIELDS, span_of(name));
    Buffer *value = index >= 0 ? &form->values[index] : strcmp(name, "file") == 0 ? &form->file : NULL;
    if (!value)
        return true;
    if (offset != value->size)
        return fail(&form->error, "the form has \"%s\" twice; send a list as JSON, and each file by itself", name);
    if (index >= 0 && value->size + bytes.size > form->largest_field)
        return fail(&form->error, "\"%s\" is over %zu bytes", name, form->largest_field);
    if (index < 0 && file_name && !form->file_name)
        form->file_name = mem_strdup(file_name);
    buffer_append(value, bytes);
    return true;
}

static enum MHD_Result on_field(void *context, enum MHD_ValueKind kind, const char *name, const char *file_name,
                                const char *type, const char *encoding, const char *bytes, uint64_t offset, size_t size)
{
    (void)kind, (void)type, (void)encoding;
    Form *form = context;
    form->failed = form->failed || (name && !add_to_field(form, name, file_name, offset, (Span){bytes, size}));
    return form->failed ? MHD_NO : MHD_YES;
}

bool form_begin(Form *form, struct MHD_Connection *connection, size_t largest_field)
{
    form->largest_field = largest_field;
    form->processor = MHD_create_post_processor(connection, PROCESSOR_BYTES, on_field, form);
    return form->processor != NULL;
}

static void check_processor(Form *form, enum MHD_Result result)
{
    if (result != MHD_YES && !form->failed)
        error_set(&form->error, ERROR_USAGE, "the form is cut short or wrongly encoded; curl has --data-urlencode");
    form->failed |= result != MHD_YES;
}

void form_add(Form *form, Span bytes)
{
    if (!form->failed)
        check_processor(form, MHD_post_process(form->processor, bytes.data, bytes.size));
}

static bool set_field(Form *form, Span name, Span value, Error *err)
{
    if (text_valid_prefix(value) < value.size || memchr(value.data, '\0', value.size))
        return fail(err, "\"%.*s\" is not text in UTF-8", SPAN_ARGS(name));
    AUTO_FREE char *key = mem_format("%.*s", SPAN_ARGS(name));
    return json_object_set_new(form->fields, key, json_stringn_nocheck(value.data, value.size)) == 0 ||
           fail(err, "out of memory");
}

static bool read_query(Form *form, struct MHD_Connection *connection, Error *err)
{
    const char *names = FORM_FIELDS;
    for (Span name, value = {0}; words_next(&names, &name);) {
        const bool is_given = MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, name.data, name.size,
                                                            &value.data, &value.size) == MHD_YES;
        if (is_given && value.data && !set_field(form, name, value, err))
            return false;
    }
    return true;
}

/* It keeps no other member, since a megabyte of JSON can take a hundred in memory for as long as the request waits. */
static bool read_json(Form *form, Span body, Error *err)
{
    static const char *const text_fields[] = {"source", "target", "format", "api_key"};
    json_auto_t *object = request_parse_json(body, err);
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        if (words_contain(FORM_FIELDS, span_of(name)) && json_object_set(form->fields, name, value) != 0)
            return fail(err, "out of memory");
    }
    for (size_t i = 0; i < COUNT_OF(text_fields); i++) {
        value = json_object_get(form->fields, text_fields[i]);
        if (value && !json_is_string(value) && !json_is_null(value))
            return fail(err, "\"%s\" must be a string", text_fields[i]);
    }
    return object != NULL;
}

static bool read_form(Form *form, Error *err)
{
    check_processor(form, MHD_destroy_post_processor(form->processor));
    form->processor = NULL;
    if (form->failed)
        *err = form->error;
    bool ok = !form->failed;
    for (int i = 0; i < (int)COUNT_OF(form->values); i++) {
        if (ok && form->values[i].data)
            ok = set_field(form, words_at(FORM_FIELDS, i), buffer_span(&form->values[i]), err);
        buffer_free(&form->values[i]);
    }
    return ok;
}

bool form_end(Form *form, struct MHD_Connection *connection, Span body, Error *err)
{
    form->fields = json_object();
    if (!read_query(form, connection, err))
        return false;
    if (request_json_start(body) == '{')
        return read_json(form, body, err);
    if (body.size > 0 && form_begin(form, connection, body.size))
        form_add(form, body);
    return !form->processor || read_form(form, err);
}

void form_free(Form *form)
{
    form->failed = true; /* destroying the processor may deliver a last field */
    if (form->processor)
        MHD_destroy_post_processor(form->processor);
    for (size_t i = 0; i < COUNT_OF(form->values); i++)
        buffer_free(&form->values[i]);
    json_decref(form->fields);
    buffer_free(&form->file);
    free(form->file_name);
    *form = (Form){0};
}

const char *form_text(const Form *form, const char *name)
{
    const json_t *value = json_object_get(form->fields, name);
    return json_string_length(value) ? json_string_value(value) : NULL;
}
