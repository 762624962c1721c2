#include "core/base/log.h"

#include "core/base/caller.h"
#include "core/base/escape.h"

#include <stdarg.h>
#include <stdio.h>

static LogCallback *host_callback;
static void *host_context;

void log_set_callback(LogCallback *callback, void *context)
{
    host_callback = callback;
    host_context = context;
}

void log_line(LogLevel level, const char *format, ...)
{
    const Caller *caller = caller_current();
    if (caller ? !caller->log : !host_callback)
        return;
    char message[LOG_MESSAGE_SIZE], escaped[LOG_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, spell_options(format, escaped, sizeof escaped), args);
    va_end(args);
    escape_text(escaped, sizeof escaped, message, strlen(message), "\t");
    if (caller)
        caller->log(caller->context, level, escaped);
    else
        host_callback(host_context, level, escaped);
}
