#include "cmd/serve/answer.h"

#include "cmd/serve/reply.h"
#include "core/base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void answer_json(Exchange *exchange, unsigned status, json_t *value)
{
    exchange->content_type = JSON_TYPE;
    exchange->status = reply_append_json(&exchange->reply, value) ? status : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

void answer_error(Exchange *exchange, unsigned status, const char *format, ...)
{
    Error err;
    va_list args;
    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    answer_json(exchange, status,
                json_pack("{s:o, s:s}", "error", reply_string(span_of(err.message)), "status", "error"));
}

void answer_unavailable(Exchange *exchange, double retry_seconds, const char *reason)
{
    enum { LONGEST_RETRY = 60 };
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%d", (int)MIN(MAX(ceil(retry_seconds), 1), LONGEST_RETRY));
    answer_add_header(exchange, "Retry-After", seconds);
    answer_error(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "%s", reason);
}

void answer_add_header(Exchange *exchange, const char *name, const char *value)
{
    exchange->extra_header = name;
    snprintf(exchange->extra_value, sizeof exchange->extra_value, "%s", value);
}
