#include "cmd/serve/response.h"

#include "cmd/serve/reply.h"
#include "core/base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void respond_json(HttpRequest *request, unsigned status, json_t *value)
{
    request->content_type = JSON_TYPE;
    request->status = reply_append_json(&request->reply, value) ? status : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

void respond_error(HttpRequest *request, unsigned status, const char *format, ...)
{
    Error err;
    va_list args;
    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    respond_json(request, status,
                 json_pack("{s:o, s:s}", "error", reply_string(span_of(err.message)), "status", "error"));
}

void respond_unavailable(HttpRequest *request, double retry_seconds, const char *reason)
{
    enum { LONGEST_RETRY = 60 };
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%d", (int)MIN(MAX(ceil(retry_seconds), 1), LONGEST_RETRY));
    response_add_header(request, "Retry-After", seconds);
    respond_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "%s", reason);
}

void response_add_header(HttpRequest *request, const char *name, const char *value)
{
    buffer_append(&request->reply_headers, (Span){name, strlen(name) + 1});
    buffer_append(&request->reply_headers, (Span){value, strlen(value) + 1});
}

void response_add_review_count(HttpRequest *request, int count)
{
    AUTO_FREE char *text = mem_format("%d", count);
    response_add_header(request, "Review-Count", text);
}
