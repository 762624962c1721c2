#include "core/log.h"

#include "core/memory.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ERASE_LINE "\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *log_file;
static char *log_path;
static int log_file_level;
static char status[256];

static struct timespec wall_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

static bool write_line(FILE *stream, struct timespec now, LogLevel level, const char *message)
{
    struct tm local;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", localtime_r(&now.tv_sec, &local));
    const char *name = level == LOG_INFO ? "INFO" : level == LOG_WARNING ? "WARNING" : "ERROR";
    return fprintf(stream, "[%s,%03ld %s] %s\n", stamp, now.tv_nsec / 1000000, name, message) > 0 &&
           fflush(stream) == 0;
}

static void drop_file(bool failed)
{
    int cause = errno;
    if (fclose(log_file) != 0 && !failed) {
        failed = true;
        cause = errno;
    }
    if (failed) {
        char *warning = mem_format("%s: %s; the log file stops here", log_path, strerror(cause));
        write_line(stderr, wall_time(), LOG_WARNING, warning);
        free(warning);
    }
    free(log_path);
    log_file = NULL;
    log_path = NULL;
}

static void copy_to_file(struct timespec now, LogLevel level, const char *message)
{
    if (log_file && (int)level >= log_file_level && !write_line(log_file, now, level, message))
        drop_file(true);
}

void log_line(LogLevel level, const char *format, ...)
{
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    pthread_mutex_lock(&lock);
    if (status[0])
        fputs(ERASE_LINE, stderr);
    struct timespec now = wall_time();
    write_line(stderr, now, level, message);
    copy_to_file(now, level, message);
    fputs(status, stderr);
    pthread_mutex_unlock(&lock);
}

void log_to_file_only(LogLevel level, const char *message)
{
    pthread_mutex_lock(&lock);
    copy_to_file(wall_time(), level, message);
    pthread_mutex_unlock(&lock);
}

bool log_open_file(const char *path, int level, Error *err)
{
    log_close_file();
    FILE *file = fopen(path, "ae");
    if (!file)
        return fail_errno(err, "%s", path);
    pthread_mutex_lock(&lock);
    log_file = file;
    log_path = mem_strdup(path);
    log_file_level = level;
    pthread_mutex_unlock(&lock);
    return true;
}

void log_close_file(void)
{
    pthread_mutex_lock(&lock);
    if (log_file)
        drop_file(false);
    pthread_mutex_unlock(&lock);
}

void log_set_status(const char *line)
{
    pthread_mutex_lock(&lock);
    if (line || status[0])
        fprintf(stderr, ERASE_LINE "%s", line ? line : "");
    snprintf(status, sizeof status, "%s", line ? line : "");
    pthread_mutex_unlock(&lock);
}
