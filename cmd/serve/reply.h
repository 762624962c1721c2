/* Builds the body of a translation request's reply, in the request's format. */
#pragma once

#include "cmd/serve/request.h"

void reply_add(TranslateRequest *request, int index, const Translation *translation, bool with_links);
/* Once every item has been added. */
void reply_finish(TranslateRequest *request);

/* A string of any bytes: those that are not UTF-8 become U+FFFD. */
json_t *reply_string(Span text);
/* Appends the value and a line ending, and frees it. False if it is NULL, or memory ran out. */
bool reply_append_json(Buffer *body, json_t *value);
