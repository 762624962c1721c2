/* Replies that the server itself gives. */
#pragma once

#include "cmd/serve/http.h"

#include <jansson.h>

#define JSON_TYPE "application/json"

/* Frees the value. */
void answer_json(Exchange *exchange, unsigned status, json_t *value);
/* In OpenNMT-py's shape. */
void answer_error(Exchange *exchange, unsigned status, const char *format, ...) PRINTF_LIKE(3);
void answer_unavailable(Exchange *exchange, double retry_seconds, const char *reason);
void answer_add_header(Exchange *exchange, const char *name, const char *value);
