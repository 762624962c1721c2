/* Logging. Messages go to a callback that the host program sets, and are dropped until it does.
 * Inside caller_run (caller.h), they go to the caller. */
#pragma once

#include "core/base/bytes.h"

/* The numbers of Python's logging module, which -log_file_level takes. */
typedef enum LogLevel { LOG_INFO = 20, LOG_WARNING = 30, LOG_ERROR = 40 } LogLevel;

enum { LOG_MESSAGE_SIZE = 4096 };

/* `message` is one line without its newline, escaped as by escape_text. Several threads may call it at once. */
typedef void LogCallback(void *context, LogLevel level, const char *message);
/* NULL silences the log. No other thread may be logging meanwhile. */
void log_set_callback(LogCallback *callback, void *context);

/* Safe from any thread. The message is escaped, so it may quote any bytes. */
void log_line(LogLevel level, const char *format, ...) PRINTF_LIKE(2);
#define log_info(...) log_line(LOG_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)
