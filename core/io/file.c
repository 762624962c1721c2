#include "core/io/file.h"

#include "core/base/caller.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/base/stop.h"
#include "core/io/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_BUFFER = 1 << 18, MAX_UNFINISHED = 4096, COPY_BLOCK = 1 << 20, OUTAGE_SECONDS = 60 };

struct OutputFile {
    int descriptor;         /* -1 once sealed */
    char *name;             /* for messages */
    char *path, *temporary; /* both NULL when written directly, and equal when written in place */
    _Atomic(const char *) *entry;
    Buffer pending;
    uint64_t size;
};

/* The files that output_remove_unfinished deletes. A fixed table without a lock, since a signal handler reads it. */
static _Atomic(const char *) unfinished[MAX_UNFINISHED];
/* The file system that last refused a rename, or 0. */
static _Atomic dev_t device_without_rename;

void output_remove_unfinished(void)
{
    for (int i = 0; i < MAX_UNFINISHED; i++) {
        const char *temporary = atomic_load(&unfinished[i]);
        if (temporary)
            unlink(temporary);
    }
}

static void track_unfinished(OutputFile *file)
{
    for (int i = 0; i < MAX_UNFINISHED && !file->entry; i++) {
        const char *vacant = NULL;
        if (atomic_compare_exchange_strong(&unfinished[i], &vacant, file->temporary))
            file->entry = &unfinished[i];
    }
}

static void output_free(OutputFile *file)
{
    if (file->entry)
        atomic_store(file->entry, NULL);
    buffer_free(&file->pending);
    free(file->name);
    free(file->path);
    free(file->temporary);
    free(file);
}

static dev_t device_of_folder(const char *path)
{
    AUTO_FREE char *folder = path_folder(path);
    struct stat info;
    return stat(folder, &info) == 0 ? info.st_dev : 0;
}

static int open_in_place(OutputFile *file, const char *path, int flags)
{
    file->path = mem_strdup(path);
    file->temporary = mem_strdup(path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (descriptor >= 0) /* until then, what has this name is not ours to remove */
        track_unfinished(file);
    return descriptor;
}

static int open_temporary(OutputFile *file, const char *path, const struct stat *older)
{
    static atomic_uint serial;
    /* Through a symbolic link, it is the target that gets replaced. */
    file->path = older ? realpath(path, NULL) : NULL;
    if (!file->path)
        file->path = mem_strdup(path);
    file->temporary = mem_format("%s.%ld-%u.tmp", file->path, (long)getpid(), atomic_fetch_add(&serial, 1));
    track_unfinished(file);
    return open(file->temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, older ? older->st_mode & 0777 : 0666);
}

static bool is_stdout(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_is_direct(const char *path)
{
    struct stat info;
    return is_stdout(path) || (stat(path, &info) == 0 && !S_ISREG(info.st_mode));
}

bool outputs_collide(const char *a, const char *b)
{
    if (strcmp(a, "-") == 0 || strcmp(b, "-") == 0 || output_is_direct(a))
        return strcmp(a, "-") == 0 && strcmp(b, "-") == 0;
    AUTO_FREE char *first = path_resolve(a), *second = path_resolve(b);
    return strcmp(first, second) == 0 || path_same_file(a, b);
}

typedef enum WriteMode { VIA_TEMPORARY, IN_PLACE_IF_NEW, IN_PLACE } WriteMode;

static OutputFile *open_output(const char *path, WriteMode mode, Error *err)
{
    if (!is_stdout(path) && !path_check_not_read_only(path, err))
        return NULL;
    OutputFile *file = mem_alloc(1, sizeof *file);
    file->name = mem_strdup(is_stdout(path) ? "standard output" : path);
    struct stat older;
    bool exists = stat(path, &older) == 0;
    if (is_stdout(path))
        file->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (exists && !S_ISREG(older.st_mode))
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    else if (mode == IN_PLACE || (mode == IN_PLACE_IF_NEW && !exists))
        file->descriptor = open_in_place(file, path, mode == IN_PLACE_IF_NEW ? O_EXCL : O_TRUNC);
    else
        file->descriptor = open_temporary(file, path, exists ? &older : NULL);
    if (file->descriptor >= 0)
        return file;
    error_set_errno(err, "%s: cannot write", file->name);
    output_free(file);
    return NULL;
}

OutputFile *output_open(const char *path, Error *err)
{
    return open_output(path, VIA_TEMPORARY, err);
}

OutputFile *output_open_checksummed(const char *path, Error *err)
{
    dev_t device = device_without_rename;
    return open_output(path, device && device == device_of_folder(path) ? IN_PLACE_IF_NEW : VIA_TEMPORARY, err);
}

bool descriptor_write(int descriptor, Span *rest, const char *name, Error *err)
{
    while (rest->size) {
        ssize_t written = write(descriptor, rest->data, rest->size);
        if (written < 0 && errno != EINTR)
            return fail_errno(err, "%s: cannot write", name);
        *rest = span_after(*rest, MAX(written, 0));
    }
    return true;
}

bool output_flush(OutputFile *file, Error *err)
{
    Span pending = buffer_span(&file->pending);
    bool ok = descriptor_write(file->descriptor, &pending, file->name, err);
    buffer_truncate(&file->pending, 0);
    return ok;
}

bool output_write(OutputFile *file, Span bytes, Error *err)
{
    REQUIRE(file->descriptor >= 0);
    file->size += bytes.size;
    if (file->pending.size + bytes.size > WRITE_BUFFER && !output_flush(file, err))
        return false;
    if (bytes.size > WRITE_BUFFER)
        return descriptor_write(file->descriptor, &bytes, file->name, err);
    buffer_append(&file->pending, bytes);
    return true;
}

uint64_t output_size(const OutputFile *file)
{
    return file->size;
}

static bool unsupported(int cause)
{
    return cause == EINVAL || cause == ENOSYS || cause == ENOTSUP;
}

bool output_seal(OutputFile *file, Error *err)
{
    if (file->descriptor < 0)
        return true;
    if (!output_flush(file, err))
        return false;
    buffer_free(&file->pending);
    if (file->temporary && fsync(file->descriptor) != 0 && !unsupported(errno))
        return fail_errno(err, "%s: cannot write", file->name);
    int status = close(file->descriptor);
    file->descriptor = -1;
    return status == 0 || fail_errno(err, "%s: cannot write", file->name);
}

/* Makes a rename outlast a power cut. Many mounts cannot sync a folder, and the file itself is safe either way. */
static void sync_folder_of(const char *path)
{
    AUTO_FREE char *folder = path_folder(path);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

static bool copy_contents(const InputFile *from, OutputFile *to, Error *err)
{
    AUTO_FREE char *block = mem_alloc(COPY_BLOCK, 1);
    for (uint64_t offset = 0; offset < from->size; offset += COPY_BLOCK) {
        size_t size = MIN(from->size - offset, COPY_BLOCK);
        if (!input_read(from, offset, block, size, err) || !output_write(to, (Span){block, size}, err))
            return false;
    }
    return true;
}

/* Stands in for rename. From when an older file is truncated until the copy is complete, the temporary file is the only
 * whole one, so neither a failure nor a signal may remove it. */
static bool copy_into_place(OutputFile *file, Error *err)
{
    InputFile whole;
    if (!input_open(&whole, file->temporary, err))
        return false;
    bool replaces = path_exists(file->path);
    if (replaces && file->entry) {
        atomic_store(file->entry, NULL);
        file->entry = NULL;
    }
    OutputFile *copy = open_output(file->path, IN_PLACE, err);
    bool ok = copy && copy_contents(&whole, copy, err) && output_seal(copy, err);
    input_close(&whole);
    if (ok) {
        output_free(copy);
        if (unlink(file->temporary) != 0)
            log_warning("%s: cannot remove: %s", file->temporary, strerror(errno));
        return true;
    }
    if (copy && replaces) {
        error_prefix(err, "the new file is whole only as %s", file->temporary);
        free(file->temporary);
        file->temporary = NULL;
    }
    output_abandon(copy);
    return false;
}

static bool move_into_place(OutputFile *file, Error *err)
{
    if (strcmp(file->temporary, file->path) == 0 || rename(file->temporary, file->path) == 0)
        return true;
    if (!unsupported(errno) && errno != EXDEV)
        return fail_errno(err, "%s: cannot give the finished file its name", file->name);
    dev_t device = device_of_folder(file->path);
    if (atomic_exchange(&device_without_rename, device) != device)
        log_warning(
            "%s: this mount cannot rename, so a kill while a file is being written there can leave a part of it "
            "under its name.",
            file->name);
    return copy_into_place(file, err);
}

bool output_commit(OutputFile *file, Error *err)
{
    if (!output_seal(file, err) || (file->temporary && !move_into_place(file, err))) {
        output_abandon(file);
        return false;
    }
    if (file->temporary)
        sync_folder_of(file->path);
    output_free(file);
    return true;
}

void output_abandon(OutputFile *file)
{
    if (!file)
        return;
    /* An rclone mount creates a file that was never written to only after close has returned, too late for unlink. */
    if (file->descriptor >= 0 && file->temporary && file->size == file->pending.size &&
        storage_kind(file->temporary) == STORAGE_CACHED)
        descriptor_write(file->descriptor, &(Span){"\n", 1}, file->name, &(Error){0});
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->temporary)
        unlink(file->temporary);
    output_free(file);
}

bool output_end(OutputFile *file, bool written, Error *err)
{
    if (written)
        return output_commit(file, err);
    output_abandon(file);
    return false;
}

bool file_write_whole(const char *path, Span bytes, Error *err)
{
    OutputFile *file = output_open(path, err);
    return output_end(file, file && output_write(file, bytes, err), err);
}

/* Consecutive failures to reach one file. Starts zeroed. */
typedef struct Outage {
    double began;
    int tries;
} Outage;

/* Sleeps and returns true if errno, which it preserves, may be transient. While a drive is being mounted again, its
 * files briefly do not exist. */
static bool should_retry(Outage *outage, const char *path)
{
    const int cause = errno;
    if (cause != EIO && cause != ENOTCONN && cause != ECONNABORTED && cause != ESTALE && cause != ETIMEDOUT &&
        !(cause == ENOENT && outage->tries))
        return false;
    if (outage->tries++ == 0)
        outage->began = clock_seconds();
    double waited = clock_seconds() - outage->began;
    if (waited >= (stop_cause() || caller_has_cancelled() ? 1 : OUTAGE_SECONDS))
        return false;
    if (outage->tries == 2)
        log_warning("%s: %s; trying again for up to %d s.", path, strerror(cause), OUTAGE_SECONDS);
    nanosleep(&(struct timespec){.tv_nsec = (long)(MIN(0.01 + waited, 0.5) * 1e9)}, NULL);
    errno = cause;
    return true;
}

static int open_and_stat(const char *path, struct stat *info)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang before it is refused */
    if (descriptor < 0 || fstat(descriptor, info) == 0)
        return descriptor;
    int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

bool input_open(InputFile *file, const char *path, Error *err)
{
    *file = (InputFile){0};
    struct stat info;
    int descriptor;
    for (Outage outage = {0}; (descriptor = open_and_stat(path, &info)) < 0;)
        if (!should_retry(&outage, path))
            return fail_errno(err, "%s", path);
    if (!S_ISREG(info.st_mode)) {
        close(descriptor);
        return fail(err, "%s: is %s, not a file", path, S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
    }
    *file = (InputFile){descriptor, mem_strdup(path), info.st_size};
    return true;
}

/* A descriptor stays invalid after its mount comes back. The new one takes the same number, so other threads need not
 * know. */
static void reopen(const InputFile *file)
{
    struct stat info;
    int descriptor = open_and_stat(file->path, &info);
    if (descriptor < 0)
        return;
    if (S_ISREG(info.st_mode) && (uint64_t)info.st_size == file->size)
        dup3(descriptor, file->descriptor, O_CLOEXEC);
    close(descriptor);
}

bool input_read(const InputFile *file, uint64_t offset, void *bytes, size_t size, Error *err)
{
    if (offset > file->size || size > file->size - offset)
        return fail(err, "%s: the file is cut short or damaged", file->path);
    Outage outage = {0};
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return fail(err, "%s: the file shrank while it was being read", file->path);
        if (got < 0 && errno != EINTR) {
            if (!should_retry(&outage, file->path))
                return fail_errno(err, "%s: cannot read", file->path);
            reopen(file);
        }
        done += MAX(got, 0);
    }
    return true;
}

void input_close(InputFile *file)
{
    if (file->path)
        close(file->descriptor);
    free(file->path);
    *file = (InputFile){0};
}

bool file_read_whole(const char *path, size_t limit, Buffer *contents, Error *err)
{
    AUTO(input_close) InputFile file = {0};
    if (!input_open(&file, path, err))
        return false;
    if (file.size > limit)
        return fail(err, "%s: larger than the limit of %zu bytes", path, limit);
    char *bytes = buffer_try_extend(contents, file.size, path, err);
    return bytes && input_read(&file, 0, bytes, file.size, err);
}

bool file_hash(const char *path, uint64_t *hash, Error *err)
{
    AUTO(input_close) InputFile file = {0};
    char block[1 << 16];
    bool ok = input_open(&file, path, err);
    for (uint64_t at = 0; ok && at < file.size; at += sizeof block) {
        const size_t size = MIN(file.size - at, sizeof block);
        ok = input_read(&file, at, block, size, err);
        *hash = span_hash((Span){block, size}, *hash);
    }
    return ok;
}

bool path_check_readable(const char *path, Error *err)
{
    struct stat info;
    if (strcmp(path, "-") == 0)
        return true;
    if (stat(path, &info) != 0 || access(path, R_OK) != 0)
        return fail_errno(err, "%s", path);
    return !S_ISDIR(info.st_mode) || fail(err, "%s: is a folder, not a file", path);
}

/* Tests the mode bits too, since a rename would replace a read-only file, and access() lets root write to any. */
bool path_check_not_read_only(const char *path, Error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return true;
    return ((info.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) && (access(path, W_OK) == 0 || errno != EACCES)) ||
           fail(err, "%s: is read-only; choose another name", path);
}

bool path_check_writable(const char *path, Error *err)
{
    struct stat info;
    if (!path[0])
        return fail_usage(err, "the name of an output file is empty");
    if (!storage_check_mounted(path, err))
        return false;
    /* Opening a pipe only to close it would end its reader's input. */
    if (stat(path, &info) == 0 && S_ISFIFO(info.st_mode))
        return access(path, W_OK) == 0 || fail_errno(err, "%s: cannot write", path);
    OutputFile *probe = output_open(path, err);
    bool ok = probe != NULL;
    output_abandon(probe);
    return ok;
}

bool path_make_folders(const char *path, Error *err)
{
    AUTO_FREE char *folder = mem_strdup(path);
    bool ok = storage_check_mounted(path, err);
    for (char *slash = strchr(folder, '/'); slash && ok; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (folder[0] && !path_exists(folder) && mkdir(folder, 0777) != 0 && errno != EEXIST)
            ok = fail_errno(err, "%s: cannot create the folder", folder);
        *slash = '/';
    }
    return ok;
}
