/* A request's named parameters, from its query string and from a body that is a JSON object or a form. */
#pragma once

#include "core/base/bytes.h"

#include <jansson.h>
#include <microhttpd.h>

/* The parameters that are read. Any other is ignored. */
#define FORM_FIELDS "q source target format alternatives api_key glossary"

/* Zero is an empty one. It must not move between form_begin and form_end. */
typedef struct Form {
    json_t *fields; /* an object, after form_end. A query's and a form's values are strings. */
    Buffer file;    /* the field of that name */
    char *file_name;

    struct MHD_PostProcessor *processor;
    size_t largest_field;
    Buffer values[7]; /* one for each of FORM_FIELDS */
    bool failed;
    Error error;
} Form;

/* Returns false, and does nothing, unless the Content-Type is a form's. */
bool form_begin(Form *form, struct MHD_Connection *connection, size_t largest_field);
/* Takes the next bytes of the body. A fault is kept for form_end. */
void form_add(Form *form, Span bytes);
/* Sets `fields`, also if it fails. `body` is what form_add has not seen. It is read as JSON if it begins with a brace,
 * since curl calls every body a form. The body's fields overrule the query's. */
bool form_end(Form *form, struct MHD_Connection *connection, Span body, Error *err);
void form_free(Form *form);

/* NULL unless the field is a string that is not empty. */
const char *form_text(const Form *form, const char *name);
