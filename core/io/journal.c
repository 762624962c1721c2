#include "core/io/journal.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/io/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_WAITING_BYTES = 4 << 20, CLOSING_SECONDS = 3 };

struct Journal {
    char *path; /* NULL for stdout */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t wake_writer, write_attempted;
    Buffer queued;
    size_t waiting_bytes; /* queued or unwritten */
    bool has_records, writing, closing, dropped;

    /* Used by the writer thread alone. */
    Buffer unwritten;
    int descriptor;
    bool may_end_in_mid_line, failing;
};

static const char *name_of(const Journal *journal)
{
    return journal->path ? journal->path : "standard output";
}

static bool ends_in_mid_line(const char *path)
{
    AUTO(input_close) InputFile file = {0};
    Error ignored;
    char last = '\n';
    if (input_open(&file, path, &ignored) && file.size > 0)
        input_read(&file, file.size - 1, &last, 1, &ignored);
    return last != '\n';
}

static bool open_file(Journal *journal, Error *err)
{
    const char *path = journal->path;
    if (path && !path_make_folders(path, err))
        return false;
    journal->descriptor =
        path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (journal->descriptor < 0)
        return fail_errno(err, "%s: cannot write", name_of(journal));
    /* Only a regular file can seek to its end, and a pipe must not be opened for reading. */
    if (path && journal->may_end_in_mid_line && lseek(journal->descriptor, 0, SEEK_END) > 0 && ends_in_mid_line(path) &&
        write(journal->descriptor, "\n", 1) != 1)
        return fail_errno(err, "%s: cannot write", path);
    journal->may_end_in_mid_line = false;
    return true;
}

/* Returns the number of bytes written. A record that a full disk cuts short is finished by a later call. */
static size_t flush(Journal *journal)
{
    Span rest = buffer_span(&journal->unwritten);
    if (!rest.size)
        return 0;
    Error err;
    bool ok = (journal->descriptor >= 0 || open_file(journal, &err)) &&
              descriptor_write(journal->descriptor, &rest, name_of(journal), &err);
    if (!ok && !journal->failing)
        log_warning("%s; the work goes on, and its records wait in memory", err.message);
    if (ok && journal->failing)
        log_info("%s can be written again.", name_of(journal));
    journal->failing = !ok;
    if (!ok && journal->descriptor >= 0) { /* descriptors stay invalid after a mount comes back */
        close(journal->descriptor);
        journal->descriptor = -1;
    }
    size_t written = journal->unwritten.size - rest.size;
    memmove(journal->unwritten.data, rest.data, rest.size);
    buffer_truncate(&journal->unwritten, rest.size);
    return written;
}

static void *writer_main(void *context)
{
    Journal *journal = context;
    size_t written = 0;
    for (bool last = false; !last; written = flush(journal)) {
        pthread_mutex_lock(&journal->lock);
        journal->waiting_bytes -= written;
        journal->writing = false;
        pthread_cond_broadcast(&journal->write_attempted);
        while (!journal->has_records && !journal->closing)
            pthread_cond_wait(&journal->wake_writer, &journal->lock);
        buffer_append(&journal->unwritten, buffer_span(&journal->queued));
        buffer_truncate(&journal->queued, 0);
        journal->has_records = false;
        journal->writing = true;
        last = journal->closing;
        pthread_mutex_unlock(&journal->lock);
    }
    if (journal->descriptor >= 0 && close(journal->descriptor) != 0)
        journal->failing = true;
    return NULL;
}

static void journal_free(Journal *journal)
{
    pthread_mutex_destroy(&journal->lock);
    pthread_cond_destroy(&journal->wake_writer);
    pthread_cond_destroy(&journal->write_attempted);
    buffer_free(&journal->queued);
    buffer_free(&journal->unwritten);
    free(journal->path);
    free(journal);
}

Journal *journal_open(const char *path, bool lines, Error *err)
{
    Journal *journal = mem_alloc(1, sizeof *journal);
    journal->path = strcmp(path, "-") == 0 ? NULL : mem_strdup(path);
    journal->descriptor = -1;
    journal->may_end_in_mid_line = lines;
    pthread_mutex_init(&journal->lock, NULL);
    pthread_cond_init(&journal->wake_writer, NULL);
    pthread_cond_init(&journal->write_attempted, NULL);

    int cause = thread_start(&journal->thread, writer_main, journal);
    if (cause == 0)
        return journal;
    error_set(err, ERROR_FAILED, "%s: cannot start a thread to write it: %s", name_of(journal), strerror(cause));
    journal_free(journal);
    return NULL;
}

void journal_append(Journal *journal, Span record, bool wait)
{
    pthread_mutex_lock(&journal->lock);
    const bool keeping_up = journal->waiting_bytes == 0;
    if (journal->waiting_bytes + record.size <= MAX_WAITING_BYTES) {
        buffer_append(&journal->queued, record);
        journal->waiting_bytes += record.size;
    } else {
        journal->dropped = true;
    }
    journal->has_records = true;
    pthread_cond_signal(&journal->wake_writer);
    const struct timespec deadline = seconds_from_now(1);
    while (wait && keeping_up && (journal->has_records || journal->writing))
        if (pthread_cond_timedwait(&journal->write_attempted, &journal->lock, &deadline) != 0)
            break;
    pthread_mutex_unlock(&journal->lock);
}

void journal_close(Journal *journal)
{
    if (!journal)
        return;
    pthread_mutex_lock(&journal->lock);
    journal->closing = true;
    pthread_cond_signal(&journal->wake_writer);
    pthread_mutex_unlock(&journal->lock);

    const struct timespec deadline = seconds_from_now(CLOSING_SECONDS);
    if (pthread_timedjoin_np(journal->thread, NULL, &deadline) != 0) {
        log_warning("%s does not respond; some records are missing from it.", name_of(journal));
        pthread_detach(journal->thread); /* it may still return from its write, so the journal is not freed */
        return;
    }
    if (journal->failing || journal->dropped)
        log_warning("Some records are missing from %s.", name_of(journal));
    journal_free(journal);
}
