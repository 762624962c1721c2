#include "core/io/log_file.h"

#include "core/base/log.h"
#include "core/io/journal.h"
#include "core/io/mount.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static Journal *journal;
static int lowest_level;
static bool on_disk;

/* A disk has each line before the work goes on, so that a kill loses none. A mount is not waited for. */
static void take_line(LogLevel level, Span line)
{
    if ((int)level < lowest_level)
        return;
    if (on_disk)
        journal_append_promptly(journal, line);
    else
        journal_append(journal, line);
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
    journal = check_appendable(path, err) ? journal_open(path, true, err) : NULL;
    if (!journal)
        return false;
    lowest_level = level;
    on_disk = storage_kind(path) == STORAGE_DISK;
    log_set_listener(take_line);
    return true;
}

void log_file_close(void)
{
    log_set_listener(NULL);
    journal_close(journal);
    journal = NULL;
}
