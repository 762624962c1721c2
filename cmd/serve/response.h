/* JSON and error responses to an HTTP request. */
#pragma once

#include "cmd/serve/http.h"

#include <jansson.h>

#define JSON_TYPE "application/json"

/* Frees the value. */
void respond_json(HttpRequest *request, unsigned status, json_t *value);
/* In OpenNMT-py's shape, which holds LibreTranslate's. */
void respond_error(HttpRequest *request, unsigned status, const char *format, ...) PRINTF_LIKE(3);
void respond_unavailable(HttpRequest *request, double retry_seconds, const char *reason);
/* Neither may hold a line break. */
void response_add_header(HttpRequest *request, const char *name, const char *value);
void response_add_review_count(HttpRequest *request, int count);

/* As `fail`, for a function that returns an HTTP status. */
#define refuse(err, status, ...) (error_set(err, ERROR_USAGE, __VA_ARGS__), (unsigned)(status))
