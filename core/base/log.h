/* Log lines in OpenNMT-py's form, "[2026-01-31 12:00:00,000 INFO] message", on stderr. Safe from any thread.
 * Messages are escaped here, so they may quote any bytes. */
#pragma once

#include "core/base/bytes.h"

/* Python's numbers, which -log_file_level takes. */
typedef enum LogLevel { LOG_INFO = 20, LOG_WARNING = 30, LOG_ERROR = 40 } LogLevel;

void log_line(LogLevel level, const char *format, ...) PRINTF_LIKE(2);
#define log_info(...) log_line(LOG_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)

/* Is given each line too, with its line ending, one at a time. It must not log. NULL removes it. */
typedef void LogListener(LogLevel level, Span line);
void log_set_listener(LogListener *function);
/* For what reaches the user some other way, and belongs in a log file too. It may have several lines. */
void log_to_listener_only(LogLevel level, const char *message);
/* The closing error: "ferry: message" on stderr, and an ERROR line for the listener. */
void log_failure(const char *message);

/* Rank 0 logs for a whole team. Any other rank gives only its warnings, under its number. */
void log_set_rank(int rank);
int log_rank(void);

/* Keeps one line at the bottom of a terminal, below the log lines. NULL removes it. */
void log_set_status(const char *line);
