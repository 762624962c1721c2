#include "core/base/log.h"

#include "core/base/escape.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#define ERASE_LINE "\r\033[K"

enum { MESSAGE_SIZE = 4096, PREFIX_SIZE = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LogListener *listener;
static char status[256];
static _Atomic int own_rank;

static void emit(LogLevel level, const char *message, bool to_stderr)
{
    struct timespec now;
    struct tm local;
    char stamp[32], escaped[MESSAGE_SIZE], line[PREFIX_SIZE + MESSAGE_SIZE];
    escape_text(escaped, sizeof escaped, message, strlen(message), to_stderr ? "\t" : "\t\n");
    const char *name = level == LOG_INFO ? "INFO" : level == LOG_WARNING ? "WARNING" : "ERROR";
    pthread_mutex_lock(&lock);
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", localtime_r(&now.tv_sec, &local));
    snprintf(line, sizeof line, "[%s,%03d %s] %s\n", stamp, (int)(now.tv_nsec / 1000000), name, escaped);
    if (to_stderr)
        fprintf(stderr, "%s%s%s", status[0] ? ERASE_LINE : "", line, status);
    if (listener)
        listener(level, span_of(line));
    pthread_mutex_unlock(&lock);
}

void log_line(LogLevel level, const char *format, ...)
{
    if (own_rank && level == LOG_INFO)
        return;
    char message[MESSAGE_SIZE];
    const int prefix = own_rank ? snprintf(message, sizeof message, "Rank %d: ", own_rank) : 0;
    va_list args;
    va_start(args, format);
    vsnprintf(message + prefix, sizeof message - prefix, format, args);
    va_end(args);
    emit(level, message, true);
}

void log_to_listener_only(LogLevel level, const char *message)
{
    emit(level, message, false);
}

void log_failure(const char *message)
{
    char escaped[MESSAGE_SIZE];
    escape_text(escaped, sizeof escaped, message, strlen(message), "");
    log_set_status(NULL);
    log_to_listener_only(LOG_ERROR, escaped);
    fprintf(stderr, "ferry: %s\n", escaped);
}

void log_set_listener(LogListener *function)
{
    pthread_mutex_lock(&lock);
    listener = function;
    pthread_mutex_unlock(&lock);
}

void log_set_rank(int rank)
{
    own_rank = rank;
}

int log_rank(void)
{
    return own_rank;
}

void log_set_status(const char *line)
{
    if (own_rank)
        return;
    pthread_mutex_lock(&lock);
    const bool was_shown = status[0];
    escape_text(status, sizeof status, line ? line : "", line ? strlen(line) : 0, "");
    if (line || was_shown)
        fprintf(stderr, ERASE_LINE "%s", status);
    pthread_mutex_unlock(&lock);
}
