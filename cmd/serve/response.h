/* JSON and error responses to an HTTP request. */
#pragma once

#include "cmd/serve/http.h"

#include <jansson.h>

#define JSON_TYPE "application/json"

/* Frees the value. */
void respond_json(HttpRequest *request, unsigned status, json_t *value);
/* In OpenNMT-py's shape. */
void respond_error(HttpRequest *request, unsigned status, const char *format, ...) PRINTF_LIKE(3);
void respond_unavailable(HttpRequest *request, double retry_seconds, const char *reason);
void response_add_header(HttpRequest *request, const char *name, const char *value);
