#include "cmd/logging.h"

#include "core/base/escape.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/io/journal.h"
#include "core/io/mount.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { PREFIX_SIZE = 64, BAR_WIDTH = 24, FIRST_PROGRESS_LINE_SECONDS = 15 };

typedef struct LogFile {
    Journal *journal;
    int lowest_level;
    bool on_disk;
} LogFile;

static _Atomic int own_rank;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the two below, and keeps lines in order */
static LogFile log_file;
static char bar_line[256]; /* kept at the bottom of the terminal, below the log lines; empty if there is none */

static void emit(LogLevel level, const char *message, bool to_stderr)
{
    struct timespec now;
    struct tm local;
    char stamp[32], rank[24] = "", line[PREFIX_SIZE + LOG_MESSAGE_SIZE];
    const char *name = level == LOG_INFO ? "INFO" : level == LOG_WARNING ? "WARNING" : "ERROR";
    if (own_rank)
        snprintf(rank, sizeof rank, "Rank %d: ", own_rank);
    pthread_mutex_lock(&lock);
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", localtime_r(&now.tv_sec, &local));
    snprintf(line, sizeof line, "[%s,%03d %s] %s%s\n", stamp, (int)(now.tv_nsec / 1000000), name, rank, message);
    if (to_stderr)
        fprintf(stderr, "%s%s%s", bar_line[0] ? ERASE_LINE : "", line, bar_line);
    /* A local disk gets each line before the work goes on, so that a kill loses none. A mount is not waited for. */
    if (log_file.journal && (int)level >= log_file.lowest_level)
        journal_append(log_file.journal, span_of(line), log_file.on_disk);
    pthread_mutex_unlock(&lock);
}

static void on_log(void *context, LogLevel level, const char *message)
{
    (void)context;
    if (own_rank == 0 || level != LOG_INFO)
        emit(level, message, true);
}

/* An empty line erases the bar. */
static void draw_bar(const char *line)
{
    pthread_mutex_lock(&lock);
    if (line[0] || bar_line[0])
        fprintf(stderr, ERASE_LINE "%s", line);
    snprintf(bar_line, sizeof bar_line, "%s", line);
    pthread_mutex_unlock(&lock);
}

/* Colab gives commands a terminal, but keeps every redrawn line. */
static bool can_draw_bar(void)
{
    const char *terminal = getenv("TERM");
    return own_rank == 0 && isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 &&
           !getenv("COLAB_RELEASE_TAG") && !getenv("JPY_PARENT_PID");
}

static double on_progress(void *context, const ProgressReport *report)
{
    (void)context;
    if (!report) {
        draw_bar("");
        return 0;
    }
    const long seconds = (long)MIN(report->seconds_left + 0.5, 1e9);
    const int percent = (int)(report->fraction * 100);
    char left[48], bar[BAR_WIDTH + 1] = "", line[sizeof bar_line];
    if (seconds >= 3600)
        snprintf(left, sizeof left, "%ldh%02ldm", seconds / 3600, seconds / 60 % 60);
    else
        snprintf(left, sizeof left, "%ldm%02lds", seconds / 60, seconds % 60);
    if (can_draw_bar()) {
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i < (int)(report->fraction * BAR_WIDTH) ? '#' : '.';
        snprintf(line, sizeof line, "%s [%s] %d%%, %s left", report->label, bar, percent, left);
        draw_bar(line);
        return 0.2;
    }
    if (report->seconds_elapsed < FIRST_PROGRESS_LINE_SECONDS)
        return FIRST_PROGRESS_LINE_SECONDS - report->seconds_elapsed;
    log_info("%s: %d%% done, %s left", report->label, percent, left);
    return MIN(MAX(report->seconds_elapsed / 2, 30), 600);
}

void logging_install(void)
{
    log_set_callback(on_log, NULL);
    progress_set_callback(on_progress, NULL);
}

/* Returns the journal of the earlier file, or NULL. */
static Journal *swap_log_file(LogFile next)
{
    pthread_mutex_lock(&lock);
    Journal *earlier = log_file.journal;
    log_file = next;
    pthread_mutex_unlock(&lock);
    return earlier;
}

static bool check_appendable(const char *path, Error *err)
{
    struct stat info;
    if (stat(path, &info) == 0 && S_ISFIFO(info.st_mode)) /* closing it would end its reader's input */
        return access(path, W_OK) == 0 || fail_errno(err, "%s", path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return (descriptor >= 0 && close(descriptor) == 0) || fail_errno(err, "%s", path);
}

bool log_file_open(const char *path, int level, Error *err)
{
    log_file_close();
    Journal *journal = check_appendable(path, err) ? journal_open(path, true, err) : NULL;
    if (journal)
        swap_log_file((LogFile){journal, level, storage_kind(path) == STORAGE_DISK});
    return journal != NULL;
}

void log_file_close(void)
{
    journal_close(swap_log_file((LogFile){0}));
}

void log_to_file_only(LogLevel level, const char *message)
{
    char escaped[LOG_MESSAGE_SIZE];
    escape_text(escaped, sizeof escaped, message, strlen(message), "\t\n");
    emit(level, escaped, false);
}

void log_failure(const char *message)
{
    char escaped[LOG_MESSAGE_SIZE];
    escape_text(escaped, sizeof escaped, message, strlen(message), "");
    draw_bar("");
    emit(LOG_ERROR, escaped, false);
    fprintf(stderr, "ferry: %s\n", escaped);
}

void log_set_rank(int rank)
{
    own_rank = rank;
    if (rank != 0) /* a log file that was open at the fork stays rank 0's, as does the thread that writes it */
        swap_log_file((LogFile){0});
}

int log_rank(void)
{
    return own_rank;
}
