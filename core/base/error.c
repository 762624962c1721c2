#include "core/base/error.h"

#include "core/base/caller.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void compose(Error *err, const char *format, va_list args, const char *cause)
{
    char text[sizeof err->message] = "", spelled[sizeof text];
    vsnprintf(text, sizeof text, spell_options(format, spelled, sizeof spelled), args);
    if (cause) {
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, ": %s", cause);
    }
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
    memcpy(err->message, text, sizeof text);
}

void error_set(Error *err, ErrorKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, format, args, NULL);
    va_end(args);
    err->kind = kind;
}

void error_set_errno(Error *err, const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list args;
    va_start(args, format);
    compose(err, format, args, cause);
    va_end(args);
    err->kind = ERROR_FAILED;
}

void error_prefix(Error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const Error cause = *err;
    compose(err, format, args, cause.message);
    va_end(args);
}

void error_abort(const char *format, ...)
{
    Error err;
    va_list args;
    va_start(args, format);
    compose(&err, format, args, NULL);
    va_end(args);
    caller_abandon(err.message);
    fprintf(stderr, "ferry: %s\n", err.message);
    abort();
}
