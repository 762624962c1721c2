/* Storage that fails on cue, for LD_PRELOAD. The environment gives the cue:
 *
 *     FAULT_PATH    only files whose absolute path begins with this are concerned
 *     FAULT_CALLS   those that count, among: open pread write fsync close rename unlink
 *     FAULT_FIRST   the first of them to fail, from 1
 *     FAULT_COUNT   how many fail; 1 if unset
 *     FAULT_KIND    EIO, ENOSPC or ENOTCONN; or the signal KILL, TERM, INT or HUP, sent before the call
 *     FAULT_LOG     a file that gets a line for each call that counts
 *     FAULT_BUCKET  if set, the files are as on mountpoint-s3: no rename, and written once, front to back
 *
 * Writes are short, so that a small file takes several. A failed sync or close loses half of the file. After ENOTCONN
 * a descriptor stays dead, as it does when a drive is mounted again. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONGEST_WRITE = 1 << 15 };

/* Marks are kept in an open file's F_SETSIG, which nothing else uses, and which follows dup as a real state would. */
enum { MARK_DEAD = 1, MARK_SYNCED = 2 };

#define NEXT(function, symbol) ((__typeof__(function) *)dlsym(RTLD_NEXT, symbol))

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static bool concerns(const char *absolute)
{
    const char *prefix = getenv("FAULT_PATH");
    return prefix && strncmp(absolute, prefix, strlen(prefix)) == 0;
}

static bool concerns_path(const char *path)
{
    char here[PATH_MAX], absolute[2 * PATH_MAX];
    if (path[0] == '/' || !getcwd(here, sizeof here))
        return concerns(path);
    snprintf(absolute, sizeof absolute, "%s/%s", here, path);
    return concerns(absolute);
}

static bool concerns_descriptor(int descriptor)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && concerns(path);
}

static void record(const char *call, bool fails)
{
    const char *path = getenv("FAULT_LOG");
    int log = path ? (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND, 0666) : -1;
    if (log < 0)
        return;
    char line[64];
    syscall(SYS_write, log, line, snprintf(line, sizeof line, "%s%s\n", call, fails ? " FAULT" : ""));
    syscall(SYS_close, log);
}

/* The errno with which this call is to fail, or 0. */
static int cue(const char *call)
{
    static const struct {
        const char *name;
        int error, signal;
    } kinds[] = {{"EIO", EIO},         {"ENOSPC", ENOSPC}, {"ENOTCONN", ENOTCONN}, {"KILL", 0, SIGKILL},
                 {"TERM", 0, SIGTERM}, {"INT", 0, SIGINT}, {"HUP", 0, SIGHUP}};
    static atomic_long calls;
    if (!strstr(setting("FAULT_CALLS", ""), call))
        return 0;
    long number = ++calls, first = strtol(setting("FAULT_FIRST", "0"), NULL, 10);
    bool fails = first > 0 && number >= first && number - first < strtol(setting("FAULT_COUNT", "1"), NULL, 10);
    record(call, fails);
    if (!fails)
        return 0;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kinds[i].name, setting("FAULT_KIND", "")) != 0)
            continue;
        if (kinds[i].signal)
            kill(getpid(), kinds[i].signal);
        return kinds[i].error;
    }
    abort();
}

static int cue_descriptor(const char *call, int descriptor)
{
    if (!concerns_descriptor(descriptor))
        return 0;
    int error = fcntl(descriptor, F_GETSIG) == MARK_DEAD ? ENOTCONN : cue(call);
    if (error == ENOTCONN)
        fcntl(descriptor, F_SETSIG, MARK_DEAD);
    return error;
}

static int refuse(int error)
{
    errno = error;
    return -1;
}

static bool is_bucket(void)
{
    return getenv("FAULT_BUCKET") != NULL;
}

static bool is_for_writing(int descriptor)
{
    return (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static void lose_half(int descriptor)
{
    struct stat info;
    if (is_for_writing(descriptor) && (fstat(descriptor, &info) != 0 || ftruncate(descriptor, info.st_size / 2) != 0))
        abort();
}

static bool bucket_allows(const char *path, int flags)
{
    if ((flags & O_ACCMODE) == O_RDONLY)
        return true;
    return (flags & O_ACCMODE) == O_WRONLY && !(flags & O_APPEND) && (flags & O_TRUNC || access(path, F_OK) != 0);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones */

/* With 64-bit offsets, the headers turn this into open64 and pread into pread64, here as in ferry. */
int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    int error = !concerns_path(path) ? 0 : is_bucket() && !bucket_allows(path, flags) ? EPERM : cue("open");
    return error ? refuse(error) : NEXT(open, "open64")(path, flags, mode);
}

ssize_t pread(int descriptor, void *bytes, size_t size, off_t offset)
{
    int error = cue_descriptor("pread", descriptor);
    return error ? refuse(error) : NEXT(pread, "pread64")(descriptor, bytes, size, offset);
}

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    int error = cue_descriptor("write", descriptor);
    if (fcntl(descriptor, F_GETSIG) == MARK_SYNCED)
        error = EPERM;
    if (size > LONGEST_WRITE && concerns_descriptor(descriptor))
        size = LONGEST_WRITE;
    return error ? refuse(error) : NEXT(write, "write")(descriptor, bytes, size);
}

int fsync(int descriptor)
{
    int error = cue_descriptor("fsync", descriptor);
    if (error)
        lose_half(descriptor);
    else if (is_bucket() && concerns_descriptor(descriptor))
        fcntl(descriptor, F_SETSIG, MARK_SYNCED);
    return error ? refuse(error) : NEXT(fsync, "fsync")(descriptor);
}

int close(int descriptor)
{
    int error = is_for_writing(descriptor) ? cue_descriptor("close", descriptor) : 0;
    if (error)
        lose_half(descriptor);
    int status = NEXT(close, "close")(descriptor);
    return error ? refuse(error) : status;
}

int rename(const char *from, const char *to)
{
    int error = !concerns_path(to) ? 0 : is_bucket() ? ENOSYS : cue("rename");
    return error ? refuse(error) : NEXT(rename, "rename")(from, to);
}

int unlink(const char *path)
{
    int error = concerns_path(path) ? cue("unlink") : 0;
    return error ? refuse(error) : NEXT(unlink, "unlink")(path);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
