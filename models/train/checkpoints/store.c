#include "models/train/checkpoints/store.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "core/io/file.h"
#include "core/io/path_lock.h"
#include "models/train/checkpoints/upload_queue.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_ATTEMPTS = 3, MAX_START_WAIT_SECONDS = 10, FILES_CHECKED_AT_START = 4 };

/* Bytes a second, until a save has been timed. */
#define ASSUMED_DISK_SPEED 50e6
#define LOCK_SECONDS 3

struct CheckpointStore {
    const CheckpointStoreConfig *config;
    CheckpointDir *dirs[LOCATION_COUNT]; /* NULL where there is none; all of them, if nothing is saved */
    PathLock lock;                       /* on the prefix */
    SyncedInputs *inputs;
    UploadQueue *queue;
    bool remote_is_down; /* it could not be listed at the start */
    size_t kept_length;  /* store_close removes the prefix's empty folders beyond this many bytes; SIZE_MAX for none */

    Retention retention;
    uint64_t checkpoint_bytes;
    double write_seconds; /* 0 until a save has been timed */
    int64_t saved_step;   /* of the newest verified checkpoint, or -1 */
    bool failed;          /* the latest save failed */
    Error failure;
};

static bool check_writable(const CheckpointDir *dir, Error *err)
{
    AUTO_FREE char *path = mem_format("%s%s_step_N.pt", dir->folder, dir->stem);
    return storage_check_mounted(path, err) && path_make_folders(path, err) && path_check_writable(path, err);
}

/* Its name follows from the prefix, so the same command finds what an earlier one could not upload. */
static CheckpointDir *open_spool(const CheckpointStoreConfig *config, const char *stem, Error *err)
{
    const char *parent = config->spool_dir ? config->spool_dir : storage_temporary_folder();
    AUTO_FREE char *resolved = path_resolve(config->prefix);
    AUTO_FREE char *folder = mem_format("%s/ferry-spool-%016" PRIx64, parent, span_hash(span_of(resolved), geteuid()));
    AUTO_FREE char *prefix = mem_format("%s/%s", folder, stem);
    struct stat info;
    bool ok = storage_check_mounted(folder, err) && path_make_folders(folder, err) &&
              (((mkdir(folder, 0700) == 0 || errno == EEXIST) && lstat(folder, &info) == 0) ||
               fail_errno(err, "%s: cannot create the spool, whose place -spool_dir sets", folder)) &&
              ((S_ISDIR(info.st_mode) && info.st_uid == geteuid()) ||
               fail(err, "%s: the spool is not a folder of this user's; give another -spool_dir", folder));
    CheckpointDir *spool = ok ? checkpoint_dir_at_path(prefix) : NULL;
    if (spool && spool->kind != STORAGE_DISK) {
        log_warning("The spool %s is on a mount too; give a -spool_dir on a local disk.", folder);
        spool->kind = STORAGE_DISK;
    }
    return spool;
}

/* A remote's folder is made first, and has to be there then: a mistyped address must not look like a new run. */
static bool list_for_start(CheckpointDir *dir, Error *err)
{
    return checkpoint_dir_refresh(dir, err) &&
           (!dir->remote || !dir->others.absent ||
            (remote_make_folder(dir->remote, err) && checkpoint_dir_refresh(dir, err) &&
             (!dir->others.absent || fail(err, "%s: cannot be found, or created", dir->folder))));
}

static bool list_with_retries(CheckpointDir *dir, double timeout, Error *err)
{
    const double deadline = clock_seconds() + fmin(timeout, MAX_START_WAIT_SECONDS);
    for (unsigned backoff = 1; !list_for_start(dir, err); backoff *= 2) {
        if (dir->kind == STORAGE_DISK || clock_seconds() + backoff > deadline)
            return false;
        sleep(backoff);
    }
    return true;
}

/* The length of the longest leading part of the path that exists. `folder` is empty, or ends with a slash. */
static size_t existing_prefix_length(const char *folder)
{
    AUTO_FREE char *path = mem_strdup(folder);
    size_t length = strlen(path);
    while (length > 0 && (path[length - 1] != '/' || !path_exists(path)))
        path[--length] = '\0';
    return length;
}

/* Removes the empty folders of the path, from the innermost up to its first `kept_length` bytes. */
static void remove_folders_beyond(const char *folder, size_t kept_length)
{
    AUTO_FREE char *path = mem_strdup(folder);
    for (size_t length = strlen(path); length > kept_length; path[--length] = '\0')
        if (path[length - 1] == '/')
            rmdir(path);
}

static bool open_paths(CheckpointStore *store, Error *err)
{
    const CheckpointStoreConfig *config = store->config;
    CheckpointDir *destination = checkpoint_dir_at_path(config->prefix), **disk = &store->dirs[LOCATION_DISK];
    destination->change_folder = config->change_folder;
    store->dirs[destination->kind == STORAGE_DISK ? LOCATION_DISK : LOCATION_MOUNT] = destination;
    if (!list_with_retries(destination, config->timeout, err))
        return false;
    /* A command that is refused leaves no new folders, except on a mount, which could hang the exit. */
    if (destination->kind == STORAGE_DISK)
        store->kept_length = existing_prefix_length(destination->folder);
    /* Full storage does not prevent resuming: pruning may make room. */
    if (!check_writable(destination, err) && !(destination->count && storage_was_full(err)))
        return false;
    if (*disk)
        return true;
    upload_queue_add_destination(store->queue, destination, NULL);
    *disk = open_spool(config, destination->stem, err);
    return *disk && check_writable(*disk, err) && checkpoint_dir_refresh(*disk, err);
}

static bool lock_prefix(CheckpointStore *store, Error *err)
{
    const CheckpointStoreConfig *config = store->config;
    const CheckpointDir *disk = store->dirs[LOCATION_DISK];
    AUTO_FREE char *path = mem_format("%s%s_step_N.pt", disk->folder, disk->stem);
    /* A command that was killed a moment ago may still hold the lock while it exits. */
    bool ok = path_lock_output(&store->lock, path, LOCK_SECONDS, err) ||
              fail(err, "%s: process %ld is still training there; stop it first, or give another -save_model",
                   config->prefix, store->lock.other_process);
    /* A command that was waited for may have saved as it ended. */
    for (Location location = LOCATION_DISK; location <= LOCATION_MOUNT && store->lock.other_process; location++)
        ok = ok && (!store->dirs[location] || list_with_retries(store->dirs[location], config->timeout, err));
    return ok;
}

static bool sync_log(CheckpointStore *store, Error *err)
{
    const CheckpointDir *disk = store->dirs[LOCATION_DISK];
    const char *given = store->config->log_path;
    AUTO_FREE char *path = given ? mem_strdup(given) : mem_format("%s%s.log", disk->folder, disk->stem);
    Error fetch_error;
    bool ok = given || !store->config->open_log || store->config->open_log(path, 0, err);
    if (ok && !synced_inputs_fetch_log(store->inputs, path, disk->folder, &fetch_error))
        log_warning("%s. The log here lacks its earlier lines.", fetch_error.message);
    return ok;
}

/* If the remote cannot be listed, its contents are unknown, so only a run with local checkpoints can go on. */
static bool open_remote(CheckpointStore *store, Error *err)
{
    const CheckpointDir *disk = store->dirs[LOCATION_DISK], *mount = store->dirs[LOCATION_MOUNT];
    CheckpointDir *dir = store->dirs[LOCATION_REMOTE] =
        checkpoint_dir_at_remote(store->config->remote, disk->stem, err);
    if (!dir)
        return false;
    store->inputs = synced_inputs_create(dir);
    upload_queue_add_destination(store->queue, dir, store->inputs);
    store->remote_is_down = !list_with_retries(dir, store->config->timeout, &store->failure);
    const bool has_local = disk->count || (mount && mount->count);
    if ((!has_local && !store_check_remote_listed(store, err)) || !sync_log(store, err))
        return false;
    if (store->remote_is_down)
        log_warning("%s. It may hold a newer checkpoint than this machine does.", store->failure.message);
    return true;
}

CheckpointStore *store_open(const CheckpointStoreConfig *config, Error *err)
{
    CheckpointStore *store = mem_alloc(1, sizeof *store);
    *store = (CheckpointStore){config, .queue = upload_queue_create(config), .kept_length = SIZE_MAX,
                               .retention.config = config, .saved_step = -1};
    if (config->keep_checkpoint == 0 ||
        (open_paths(store, err) && lock_prefix(store, err) && (!config->remote || open_remote(store, err))))
        return store;
    store_close(store);
    return NULL;
}

void store_close(CheckpointStore *store)
{
    if (!store || !upload_queue_free(store->queue))
        return;
    const bool locked_by_other = store->lock.other_process && !store->lock.held;
    const CheckpointDir *disk = locked_by_other ? NULL : store->dirs[LOCATION_DISK];
    if (disk && store->dirs[LOCATION_MOUNT])
        rmdir(disk->folder); /* the spool, if it is empty */
    if (disk)
        remove_folders_beyond(disk->folder, store->kept_length);
    path_unlock(&store->lock);
    synced_inputs_free(store->inputs);
    for (Location location = 0; location < LOCATION_COUNT; location++)
        checkpoint_dir_free(store->dirs[location]);
    free(store);
}

const CheckpointStoreConfig *store_config(const CheckpointStore *store)
{
    return store->config;
}

CheckpointDir *store_dir(const CheckpointStore *store, Location location)
{
    return store->dirs[location];
}

bool store_check_remote_listed(const CheckpointStore *store, Error *err)
{
    if (store->remote_is_down)
        *err = store->failure;
    return !store->remote_is_down;
}

SyncedInputs *store_inputs(const CheckpointStore *store)
{
    return store->inputs;
}

static bool cancel_upload(void *queue, const char *path)
{
    return upload_queue_remove(queue, path, false);
}

void store_set_run(CheckpointStore *store, const RunRecord *run, int64_t step)
{
    store->retention = (Retention){store->config, *run, step, .before_remove = cancel_upload, .context = store->queue};
}

static void warn_of_risk(const CheckpointStore *store)
{
    if (store->config->risk_warning)
        log_warning("%s", store->config->risk_warning);
}

static void prune_disk(CheckpointStore *store)
{
    CheckpointDir *disk = store->dirs[LOCATION_DISK];
    Error err;
    if (!checkpoint_dir_refresh(disk, &err) || !retention_prune(&store->retention, disk, &err))
        log_warning("%s. Pruning is postponed.", err.message);
}

static bool is_at_remote(const CheckpointStore *store, const CheckpointEntry *entry)
{
    const CheckpointDir *remote = store->dirs[LOCATION_REMOTE];
    return !remote || checkpoint_dir_find(remote, entry->name);
}

/* Queues what an earlier command did not upload, oldest first, and always the checkpoint that the run resumes from. */
static void enqueue_backlog(CheckpointStore *store)
{
    CheckpointDir *disk = store->dirs[LOCATION_DISK], *mount = store->dirs[LOCATION_MOUNT];
    CheckpointDir *sources[] = {disk, mount};
    Error ignored;
    for (size_t i = disk->count; i-- > 0;) {
        CheckpointEntry *entry = &disk->entries[i];
        if ((mount || !is_at_remote(store, entry)) && checkpoint_dir_read_summary(disk, entry, &ignored) &&
            entry->summary.status == CHECKPOINT_UNCHECKED && retention_owns(&store->retention, entry))
            upload_queue_add(store->queue, disk, entry, mount != NULL);
    }
    for (CheckpointDir **source = sources; source < sources + COUNT_OF(sources) && *source; source++)
        for (const CheckpointEntry *entry = (*source)->entries; entry < (*source)->entries + (*source)->count; entry++)
            if (entry->summary.status == CHECKPOINT_VERIFIED && retention_owns(&store->retention, entry)) {
                store->saved_step = entry->step;
                upload_queue_add(store->queue, *source, entry, mount && *source == disk);
                return;
            }
}

void store_begin(CheckpointStore *store, const StorePlan *plan)
{
    if (!store->dirs[LOCATION_DISK])
        return;
    store->kept_length = SIZE_MAX;
    store->retention.start_path = plan->start_path;
    store->checkpoint_bytes = plan->checkpoint_bytes;
    Error ignored;
    checkpoint_dir_remove_leftovers(store->dirs[LOCATION_DISK]);
    for (Location location = 0; location < LOCATION_COUNT; location++) {
        CheckpointDir *dir = store->dirs[location];
        if (!dir || (location == LOCATION_DISK && store->dirs[LOCATION_MOUNT]) ||
            (dir->remote && store->remote_is_down))
            continue;
        retention_warn_of_others(&store->retention, dir, FILES_CHECKED_AT_START, &ignored);
        if (plan->scheduled_saves != 0)
            retention_log_space(store->config, plan, dir);
    }
    warn_of_risk(store);
    enqueue_backlog(store);
    upload_queue_start(store->queue, &store->retention);
    if (plan->start_path && storage_kind(plan->start_path) != STORAGE_DISK)
        store->retention.start_path = NULL; /* it is not on this disk, and a stat on a mount could hang */
    const double needed = store_seconds_to_save(store);
    if (plan->scheduled_saves != 0 && clock_seconds() + needed >= stop_deadline())
        log_warning("-max_time leaves no time to train: saving may take %.0f s.", ceil(needed));
}

/* Prunes the spool to make room for a new checkpoint, even of files that the destination was meant to keep. */
static void limit_spool(CheckpointStore *store, int failures)
{
    CheckpointDir *spool = store->dirs[LOCATION_DISK];
    const double size = (double)store->checkpoint_bytes;
    double held = 0;
    for (size_t i = 0; i < spool->count; i++)
        held += (double)spool->entries[i].size;
    const double excess =
        fmax(held + size - store->config->spool_megabytes * 1e6, size - (double)checkpoint_dir_free_bytes(spool));
    if (excess > 0 || (failures && storage_was_full(&store->failure)))
        retention_prune_for_space(&store->retention, spool, (uint64_t)fmax(excess, 1),
                                  "the spool is full, so it is never copied");
}

/* Leaves an error in store->failure. */
static bool try_to_save(CheckpointStore *store, const ModelHeader *header, TensorSource *source, void *context,
                        int failures)
{
    CheckpointDir *disk = store->dirs[LOCATION_DISK];
    const bool spooled = store->dirs[LOCATION_MOUNT] != NULL;
    Error *err = &store->failure;
    AUTO_FREE char *name = retention_choose_name(&store->retention, disk, header->step, err);
    if (!name)
        return false;
    AUTO_FREE char *path = mem_format("%s%s", disk->folder, name);
    if (!failures)
        log_info("Saving checkpoint %s%s", store->dirs[spooled ? LOCATION_MOUNT : LOCATION_DISK]->folder, name);
    if (spooled)
        limit_spool(store, failures);
    else
        retention_make_room(&store->retention, disk, store->checkpoint_bytes, failures, &store->failure);
    upload_queue_remove(store->queue, path, true);
    if (!path_make_folders(path, err) || !checkpoint_write(path, header, source, context, err))
        return false;
    /* Older checkpoints may be pruned only once this one has been read back. */
    AUTO_PTR(model_file_close) ModelFile *written = NULL;
    const CheckpointEntry *entry = checkpoint_dir_verify_new(disk, name, &written, err);
    if (!entry)
        return false;
    store->checkpoint_bytes = entry->size;
    upload_queue_add(store->queue, disk, entry, spooled);
    return true;
}

void store_save(CheckpointStore *store, const ModelHeader *header, TensorSource *source, void *context)
{
    if (!store->dirs[LOCATION_DISK])
        return;
    const double started = clock_seconds();
    store->retention.step = header->step;
    store->failed = true;
    for (int failures = 0; store->failed && failures < WRITE_ATTEMPTS; failures++)
        store->failed = !try_to_save(store, header, source, context, failures);
    if (!store->failed) {
        store->saved_step = header->step;
        prune_disk(store);
        const double seconds = clock_seconds() - started;
        store->write_seconds = fmax(seconds, (seconds + store->write_seconds) / 2);
    } else if (store->saved_step >= 0) {
        log_warning("%s. Step %" PRId64 " is not saved; the newest checkpoint is still that of step %" PRId64 ".",
                    store->failure.message, header->step, store->saved_step);
    } else {
        log_warning("%s. Step %" PRId64 " is not saved, and this run has no checkpoint yet.", store->failure.message,
                    header->step);
    }
    warn_of_risk(store);
}

double store_seconds_to_save(const CheckpointStore *store)
{
    /* One quick save into the page cache does not predict the next. */
    const double writing = fmax(1.5 * store->write_seconds, (double)store->checkpoint_bytes / ASSUMED_DISK_SPEED);
    return writing + upload_queue_seconds_needed(store->queue, store->checkpoint_bytes);
}

/* A mount that caches writes and uploads them later; NULL if there is none, or network storage has the files too. */
static const CheckpointDir *caching_mount(const CheckpointStore *store)
{
    const CheckpointDir *caching = NULL;
    for (Location location = LOCATION_MOUNT; location < LOCATION_COUNT; location++) {
        const CheckpointDir *dir = store->dirs[location];
        if (dir && dir->kind == STORAGE_NETWORK)
            return NULL;
        if (dir && dir->kind >= STORAGE_CACHED)
            caching = dir;
    }
    return caching;
}

bool store_finish(CheckpointStore *store, Error *err)
{
    const CheckpointDir *mount = caching_mount(store);
    if (!store->dirs[LOCATION_DISK])
        return true;
    const bool ok = upload_queue_drain(store->queue, err);
    if (store->failed) {
        *err = store->failure;
        return false;
    }
    if (ok)
        prune_disk(store); /* of what was being copied at the last save, or was left by a kill just after it */
    if (ok && mount && store->write_seconds > 0)
        log_warning("The mount at %s may still be uploading. Before this machine goes, %s.", mount->folder,
                    mount->kind == STORAGE_DRIVE ? "run drive.flush_and_unmount() in a cell" : "let it finish");
    return ok;
}

char *store_locate(const CheckpointStore *store, int64_t step)
{
    AUTO_PTR(checkpoint_dir_free) CheckpointDir *dir = checkpoint_dir_at_path(store->config->prefix);
    Error ignored;
    if (!store->dirs[LOCATION_DISK] || !checkpoint_dir_refresh(dir, &ignored))
        return NULL;
    for (CheckpointEntry *entry = dir->entries; entry < dir->entries + dir->count; entry++)
        if (entry->step == step && checkpoint_dir_read_summary(dir, entry, &ignored) &&
            retention_owns(&store->retention, entry))
            return mem_strdup(entry->path);
    return NULL;
}
