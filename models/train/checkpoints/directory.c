#include "models/train/checkpoints/directory.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/io/path.h"
#include "models/formats/torch/torch_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_INFIX "_step_"
#define BRANCH_INFIX ".line-" /* users' files have this name for a branch */
#define UPLOADING ".sagemaker-uploading"
#define UPLOADED ".sagemaker-uploaded"

/* Bytes read for a summary: more at a remote, where a second request costs more than a megabyte does. */
enum { FIRST_READ = 1 << 12, FIRST_REMOTE_READ = 1 << 21, CHUNK = 1 << 20, HOUR = 3600 };

CheckpointDir *checkpoint_dir_at_path(const char *prefix)
{
    const char *stem = path_name(prefix);
    CheckpointDir *dir = mem_alloc(1, sizeof *dir);
    dir->folder = mem_format("%.*s", (int)(stem - prefix), prefix);
    dir->stem = mem_strdup(stem);
    dir->kind = storage_kind(dir->folder);
    if (dir->kind != STORAGE_DISK && prefix[0] != '/')
        dir->working_folder = path_resolve(".");
    return dir;
}

CheckpointDir *checkpoint_dir_at_remote(const char *address, const char *stem, Error *err)
{
    CheckpointDir *dir = mem_alloc(1, sizeof *dir);
    dir->remote = remote_open(address, &dir->transfer, err);
    if (!dir->remote) {
        free(dir);
        return NULL;
    }
    dir->folder = mem_strdup(remote_folder(dir->remote));
    dir->stem = mem_strdup(stem);
    dir->kind = remote_is_address(address) ? STORAGE_NETWORK : storage_kind(address);
    return dir;
}

static void entry_free(CheckpointEntry *entry)
{
    free(entry->name);
    free(entry->path);
    summary_free(&entry->summary);
}

static void drop_listing(CheckpointDir *dir)
{
    for (size_t i = 0; i < dir->count; i++)
        entry_free(&dir->entries[i]);
    free(dir->entries);
    file_list_free(&dir->others);
}

void checkpoint_dir_free(CheckpointDir *dir)
{
    if (!dir)
        return;
    drop_listing(dir);
    remote_close(dir->remote);
    free(dir->working_folder);
    free(dir->folder);
    free(dir->stem);
    free(dir);
}

char *checkpoint_dir_name(const char *stem, int64_t step)
{
    return mem_format("%s" STEP_INFIX "%" PRId64 ".pt", stem, step);
}

char *checkpoint_dir_branch_name(const char *stem, int64_t step, uint64_t branch)
{
    return mem_format("%s" STEP_INFIX "%" PRId64 BRANCH_INFIX "%08" PRIx64 ".pt", stem, step, branch >> 32);
}

/* What follows STEM_step_, or NULL. */
static const char *after_infix(const char *stem, const char *name)
{
    Span rest = span_of(name);
    return span_drop_prefix(&rest, stem) && span_drop_prefix(&rest, STEP_INFIX) ? rest.data : NULL;
}

/* The step in either kind of name, or -1. */
static int64_t step_in_name(const char *stem, const char *name)
{
    const char *digits = after_infix(stem, name);
    if (!digits)
        return -1;
    char *rest;
    const int64_t step = strtoll(digits, &rest, 10);
    AUTO_FREE char *expected =
        strncmp(rest, BRANCH_INFIX, strlen(BRANCH_INFIX)) == 0
            ? checkpoint_dir_branch_name(stem, step, (uint64_t)strtoull(rest + strlen(BRANCH_INFIX), NULL, 16) << 32)
            : checkpoint_dir_name(stem, step);
    return strcmp(name, expected) == 0 ? step : -1;
}

char *checkpoint_dir_prefix_in(const char *path)
{
    const char *end = strchr(path, '\0') - (span_ends_with(span_of(path), ".pt") ? strlen(".pt") : 0);
    for (const char *next = path_name(path); (next = strstr(next, STEP_INFIX)); next++)
        end = next;
    return mem_format("%.*s", (int)(end - path), path);
}

/* Once a mount is gone, its folder is an ordinary one. */
static bool check_mounted(const CheckpointDir *dir, const char *path, Error *err)
{
    return dir->kind == STORAGE_DISK || storage_kind(path) == dir->kind || fail(err, "%s: is no longer mounted", path);
}

static bool list_remote(const CheckpointDir *dir, FileList *list, Error *err)
{
    return (remote_is_address(dir->folder) || check_mounted(dir, dir->folder, err)) &&
           remote_list(dir->remote, "", list, err);
}

static bool list_folder(const CheckpointDir *dir, FileList *list, Error *err)
{
    const char *path = dir->folder[0] ? dir->folder : ".";
    /* A working folder on a lost mount stays invalid after a remount, until it is entered again. */
    if (dir->working_folder && dir->change_folder && dir->change_folder(dir->working_folder) != 0)
        return fail_errno(err, "%s", dir->working_folder);
    if (!check_mounted(dir, path, err))
        return false;
    DIR *folder = opendir(path);
    while (folder) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        struct stat info;
        if (!found)
            break;
        if (!after_infix(dir->stem, found->d_name))
            continue;
        if (fstatat(dirfd(folder), found->d_name, &info, 0) == 0)
            file_list_add(list, found->d_name, info.st_size,
                          (double)info.st_mtim.tv_sec + (double)info.st_mtim.tv_nsec * 1e-9);
        else if (errno != ENOENT)
            break;
    }
    list->absent = !folder;
    bool ok = errno == (folder ? 0 : ENOENT) || fail_errno(err, "%s: cannot list the checkpoints", path);
    if (folder)
        closedir(folder);
    return ok;
}

/* Of one step, the plain name comes first. */
static int newest_first(const void *a, const void *b)
{
    const CheckpointEntry *first = a, *second = b;
    return first->step != second->step ? (first->step < second->step) - (first->step > second->step)
                                       : strcmp(second->name, first->name);
}

CheckpointEntry *checkpoint_dir_find(const CheckpointDir *dir, const char *name)
{
    const CheckpointEntry wanted = {(char *)name, .step = step_in_name(dir->stem, name)};
    return dir->count ? bsearch(&wanted, dir->entries, dir->count, sizeof wanted, newest_first) : NULL;
}

static CheckpointEntry make_entry(const CheckpointDir *dir, const FileEntry *file, int64_t step)
{
    CheckpointEntry entry = {mem_strdup(file->name), mem_format("%s%s", dir->folder, file->name), step, file->size,
                             file->modified};
    CheckpointEntry *known = checkpoint_dir_find(dir, file->name);
    if (known && known->size == file->size && known->modified == file->modified) {
        entry.summary = known->summary;
        entry.warned = known->warned;
        known->summary = (CheckpointSummary){0};
    }
    return entry;
}

bool checkpoint_dir_refresh(CheckpointDir *dir, Error *err)
{
    AUTO(file_list_free) FileList list = {0};
    if (!(dir->remote ? list_remote(dir, &list, err) : list_folder(dir, &list, err)))
        return false;
    CheckpointEntry *entries = mem_alloc(list.count, sizeof *entries);
    FileList others = {.absent = list.absent};
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        const FileEntry *file = &list.entries[i];
        const int64_t step = step_in_name(dir->stem, file->name);
        if (step >= 0)
            entries[count++] = make_entry(dir, file, step);
        else if (after_infix(dir->stem, file->name))
            file_list_add(&others, file->name, file->size, file->modified);
    }
    qsort(entries, count, sizeof *entries, newest_first);
    drop_listing(dir);
    dir->entries = entries;
    dir->count = count;
    dir->others = others;
    return true;
}

/* On Drive, what is deleted goes to the trash and still counts against the quota, so the file is truncated first. */
static bool remove_file(CheckpointDir *dir, const char *name, const char *suffix, Error *err)
{
    if (dir->remote && dir->kind != STORAGE_DRIVE)
        return remote_delete(dir->remote, name, err);
    AUTO_FREE char *path = mem_format("%s%s%s", dir->folder, name, suffix);
    int emptied = dir->kind == STORAGE_DRIVE ? open(path, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (emptied >= 0)
        close(emptied);
    return unlink(path) == 0 || errno == ENOENT || fail_errno(err, "%s: cannot remove", path);
}

/* Ours end in .pt.PID-N.tmp, and rclone's in .partial. A process number means nothing at a remote. */
static bool is_leftover(const CheckpointDir *dir, const FileEntry *file)
{
    const char *rest = strstr(after_infix(dir->stem, file->name), ".pt."), *ending = strrchr(file->name, '.');
    if (!rest || (strcmp(ending, ".tmp") != 0 && strcmp(ending, ".partial") != 0))
        return false;
    char *end;
    const long process = strtol(rest + strlen(".pt."), &end, 10);
    const bool is_ours = process > 0 && *end == '-', is_old = (double)time(NULL) - file->modified > HOUR;
    if (dir->remote || !is_ours)
        return is_old && (is_ours || strcmp(ending, ".partial") == 0);
    return is_old || process == getpid() || (kill((pid_t)process, 0) != 0 && errno == ESRCH);
}

void checkpoint_dir_remove_leftovers(CheckpointDir *dir)
{
    Error ignored;
    for (size_t i = 0; i < dir->others.count; i++)
        if (is_leftover(dir, &dir->others.entries[i]))
            remove_file(dir, dir->others.entries[i].name, "", &ignored);
}

uint64_t checkpoint_dir_free_bytes(CheckpointDir *dir)
{
    return dir->remote ? remote_free_bytes(dir->remote) : storage_free_bytes(dir->folder);
}

static bool read_start(CheckpointDir *dir, const CheckpointEntry *entry, uint64_t size, Buffer *head, Error *err)
{
    buffer_truncate(head, 0);
    size = MIN(size, entry->size);
    if (dir->remote)
        return size == 0 ||
               (remote_read(dir->remote, entry->name, size, head, err) &&
                (head->size == size || fail(err, "%s: cannot read: it is not as it was listed", entry->path)));
    AUTO(input_close) InputFile file = {0};
    if (!input_open(&file, entry->path, err))
        return false;
    size = MIN(size, file.size);
    return input_read(&file, 0, buffer_extend(head, size), size, err);
}

bool checkpoint_dir_read_summary(CheckpointDir *dir, CheckpointEntry *entry, Error *err)
{
    if (entry->summary.status != CHECKPOINT_NOT_READ)
        return true;
    AUTO(buffer_free) Buffer head = {0};
    bool ok = read_start(dir, entry, dir->remote ? FIRST_REMOTE_READ : FIRST_READ, &head, err);
    const uint64_t size = summary_size(buffer_span(&head));
    ok = ok && (MIN(size, entry->size) <= head.size || read_start(dir, entry, size, &head, err));
    if (ok)
        entry->summary = summary_parse(buffer_span(&head));
    return ok;
}

static bool is_intact(const char *path)
{
    AUTO(torch_close) TorchFile file = {0};
    Error ignored;
    return torch_open(&file, path, &ignored) && torch_verify(&file, &ignored);
}

static bool is_io_error(const Error *err)
{
    static const int causes[] = {EIO, ENOTCONN, ESTALE, ETIMEDOUT};
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (strstr(err->message, strerror(causes[i])))
            return true;
    return false;
}

bool checkpoint_dir_verify(CheckpointDir *dir, CheckpointEntry *entry, const char *path, ModelFile **checkpoint,
                           Error *err)
{
    *checkpoint = NULL;
    if (!checkpoint_dir_read_summary(dir, entry, err))
        return false;
    CheckpointStatus *status = &entry->summary.status;
    ModelFile *opened = checkpoint_open(path, err);
    if (opened && checkpoint_verify(opened, err)) {
        *status = entry->summary.run.id ? CHECKPOINT_VERIFIED : CHECKPOINT_FOREIGN;
        *checkpoint = opened;
        return true;
    }
    const bool did_open = opened != NULL;
    model_file_close(opened);
    /* What a mount cannot read now may well be intact, and newer than all the rest. */
    if (dir->kind != STORAGE_DISK && is_io_error(err))
        return false;
    if (!did_open && is_intact(path))
        *status = CHECKPOINT_FOREIGN;
    else if (did_open || *status >= CHECKPOINT_UNCHECKED)
        *status = CHECKPOINT_DAMAGED;
    return true;
}

CheckpointEntry *checkpoint_dir_verify_new(CheckpointDir *dir, const char *name, ModelFile **checkpoint, Error *err)
{
    if (!checkpoint_dir_refresh(dir, err))
        return NULL;
    CheckpointEntry *entry = checkpoint_dir_find(dir, name);
    if (!entry) {
        error_set(err, ERROR_FAILED, "%s%s: is gone right after it was written", dir->folder, name);
        return NULL;
    }
    summary_free(&entry->summary);
    return checkpoint_dir_verify(dir, entry, entry->path, checkpoint, err) && *checkpoint ? entry : NULL;
}

/* Writes `source` to `output`, or without one compares it with `copy`. */
static bool copy_or_compare(const InputFile *source, OutputFile *output, const InputFile *copy, Transfer *transfer,
                            Error *err)
{
    AUTO_FREE char *chunk = mem_alloc(1, CHUNK), *copied = mem_alloc(1, CHUNK);
    for (uint64_t done = 0; done < source->size; done += CHUNK) {
        const size_t size = MIN(source->size - done, CHUNK);
        if (transfer->cancelled)
            return fail(err, "cancelled");
        if (!input_read(source, done, chunk, size, err) ||
            !(output ? output_write(output, (Span){chunk, size}, err) : input_read(copy, done, copied, size, err)))
            return false;
        if (!output && (copy->size != source->size || memcmp(chunk, copied, size) != 0))
            return fail(err, "%s: reads back differently from what was written", copy->path);
        transfer->progressed = clock_seconds();
    }
    return true;
}

static bool verify_copy(const InputFile *source, const char *path, Transfer *transfer, Error *err)
{
    AUTO(input_close) InputFile copy = {0};
    return input_open(&copy, path, err) && copy_or_compare(source, NULL, &copy, transfer, err);
}

static bool copy_to(const InputFile *source, const char *path, Transfer *transfer, Error *err)
{
    OutputFile *output = path_make_folders(path, err) ? output_open_checksummed(path, err) : NULL;
    return output_end(output, output && copy_or_compare(source, output, NULL, transfer, err), err);
}

bool checkpoint_dir_upload(CheckpointDir *dir, const char *source, const char *name, bool likely_there, Error *err)
{
    CheckpointEntry *older = checkpoint_dir_find(dir, name);
    if (older)
        summary_free(&older->summary);
    if (dir->remote) {
        bool sent = remote_upload(dir->remote, source, name, likely_there ? UPLOAD_IF_DIFFERENT : UPLOAD_ALWAYS, err);
        /* An older rclone leaves an empty file on a full disk. */
        if (!sent && !older && storage_was_full(err))
            remote_delete(dir->remote, name, &(Error){0});
        return sent;
    }
    AUTO_FREE char *path = mem_format("%s%s", dir->folder, name);
    AUTO(input_close) InputFile file = {0};
    return input_open(&file, source, err) &&
           ((likely_there && verify_copy(&file, path, &dir->transfer, err)) ||
            (copy_to(&file, path, &dir->transfer, err) && verify_copy(&file, path, &dir->transfer, err)));
}

static const FileEntry *find_marker(const CheckpointDir *dir, const CheckpointEntry *entry, const char *suffix)
{
    AUTO_FREE char *name = mem_format("%s%s", entry->name, suffix);
    return dir->remote ? NULL : file_list_find(&dir->others, name);
}

bool checkpoint_dir_is_uploading(const CheckpointDir *dir, const CheckpointEntry *entry)
{
    /* An old marker is left from an uploader that is gone. */
    const FileEntry *marker = find_marker(dir, entry, UPLOADING);
    return marker && (double)time(NULL) - marker->modified < HOUR && !find_marker(dir, entry, UPLOADED);
}

bool checkpoint_dir_remove(CheckpointDir *dir, CheckpointEntry *entry, Error *err)
{
    static const char *const markers[] = {UPLOADING, UPLOADED};
    if (!remove_file(dir, entry->name, "", err)) {
        summary_free(&entry->summary); /* it may have been emptied */
        return false;
    }
    Error ignored;
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (find_marker(dir, entry, markers[i]))
            remove_file(dir, entry->name, markers[i], &ignored);
    entry_free(entry);
    memmove(entry, entry + 1, (dir->entries + --dir->count - entry) * sizeof *entry);
    return true;
}
