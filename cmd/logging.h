/* Where the program's log and progress go: to stderr, and to a log file. Lines have OpenNMT-py's form,
 * "[2026-01-31 12:00:00,000 INFO] message". Progress is a bar on a terminal, and an occasional log line elsewhere. */
#pragma once

#include "core/base/log.h"

/* Sets the library's log and progress callbacks. The functions below are safe from any thread. */
void logging_install(void);

/* Also appends lines of at least `level` to this file from now on, in place of any earlier one. Slow or failing
 * storage does not block the work: the lines are written once it is back. */
bool log_file_open(const char *path, int level, Error *err);
void log_file_close(void);
/* For text that reaches the user some other way. It may have several lines. */
void log_to_file_only(LogLevel level, const char *message);
/* The error that ends the program: "ferry: message" on stderr, and an ERROR line in the log file. */
void log_failure(const char *message);

/* In distributed training, rank 0 logs for all. Other ranks log only warnings and errors, prefixed with their rank. */
void log_set_rank(int rank);
int log_rank(void);
