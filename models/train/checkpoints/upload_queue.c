/* Checkpoint upload: copies checkpoints from the local disk to a mount or a remote, in the background.
 *
 * The trainer adds each saved file to a queue. Each destination, a CheckpointDir, has one uploader thread, which takes
 * the newest file first, copies it, verifies the copy, and then prunes old checkpoints there. After a failure it
 * retries with exponential backoff. A remote also gets the log and the inputs: the data set and -train_from file.
 *
 * When training ends, upload_queue_drain waits for the threads. After a stop request (a signal, -max_time or a spot
 * notice), it waits only for the inputs and the essential checkpoints: the newest, and the one that validated best.
 *
 * One lock guards the queue, and is never held during I/O on a destination. That I/O is watched and cancelled through
 * the destination's `transfer`, which is atomic. */
#include "models/train/checkpoints/upload_queue.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "core/base/threads.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <unistd.h>

enum { MAX_UPLOADERS = 2 };

/* In seconds. */
enum {
    MAX_BACKOFF = 60,         /* between attempts */
    MAX_BACKOFF_DRAINING = 4, /* the same, once training has ended */
    STALL_WARNING = 60,       /* an upload that makes no progress for this long is warned of */
    TIMEOUT_ON_STOP = 90,     /* caps -store_timeout after a stop request */
    CLEANUP_ON_STOP = 5,      /* for pruning and the log, after a stop request */
    MIN_STALL_TIMEOUT = 3,    /* a slow fsync shows no progress, however short -store_timeout is */
};

/* Bytes a second, until an upload has been timed. */
#define ASSUMED_SPEED 10e6

typedef struct Upload {
    char *path; /* of the local file */
    int64_t step;
    uint64_t size;
    uint32_t checksum; /* identifies the checkpoint, and can be read from its first bytes */
    uint64_t serial;   /* counts from 1, in the order of adding */
    bool delete_after; /* the local file is removed once every destination has it */
    unsigned pending;  /* a bit for each uploader that has yet to upload it */
} Upload;

/* One destination and its thread. */
typedef struct Uploader {
    UploadQueue *queue;
    CheckpointDir *dir;
    SyncedInputs *inputs; /* the inputs and the log; NULL unless the destination is a remote */
    unsigned bit;         /* in Upload.pending */
    pthread_t thread;

    /* Under the queue's lock. Only this thread writes `failures` and `failure`, so it may read them without it. */
    bool busy, inputs_sent;
    bool needs_cleanup; /* the log is to be sent, and old checkpoints pruned */
    bool lacks_newest;  /* the destination does not have the newest checkpoint */
    uint64_t current;   /* the serial of the upload in progress, or 0 */
    int64_t last_step;  /* the highest step uploaded, or -1 */
    double seconds;     /* that an upload takes; 0 until one has been timed */
    double failing_since, retry_at;
    int failures;  /* in a row */
    Error failure; /* the latest */
} Uploader;

struct UploadQueue {
    const CheckpointStoreConfig *config;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Retention retention; /* the rules for naming and pruning files at the destinations */
    Upload *uploads;     /* oldest first */
    size_t count, capacity;
    uint64_t newest, best; /* the serials of the last one added, and of the best validation's; or 0 */
    Uploader uploaders[MAX_UPLOADERS];
    int uploader_count, started;
    Error start_error; /* why not all of their threads have started */
    bool draining;     /* training has ended, and waits for the uploads */
    bool stopping;     /* it ended on a stop request, so time is short */
    bool closing;      /* the threads are to exit */
};

UploadQueue *upload_queue_create(const CheckpointStoreConfig *config)
{
    UploadQueue *queue = mem_alloc(1, sizeof *queue);
    *queue = (UploadQueue){config, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return queue;
}

void upload_queue_add_destination(UploadQueue *queue, CheckpointDir *dir, SyncedInputs *inputs)
{
    const int index = queue->uploader_count++;
    REQUIRE(index < MAX_UPLOADERS);
    queue->uploaders[index] = (Uploader){queue, dir, inputs, 1U << index, .last_step = -1};
}

static void wait_at_most(UploadQueue *queue, double seconds)
{
    const struct timespec until = seconds_from_now(seconds);
    pthread_cond_timedwait(&queue->changed, &queue->lock, &until);
}

static void remove_upload(UploadQueue *queue, Upload *queued)
{
    free(queued->path);
    memmove(queued, queued + 1, (queue->uploads + --queue->count - queued) * sizeof *queued);
}

static Upload *find_upload(const UploadQueue *queue, uint64_t serial)
{
    for (size_t i = 0; i < queue->count; i++)
        if (queue->uploads[i].serial == serial)
            return &queue->uploads[i];
    return NULL;
}

/* The newest and the best checkpoints must reach every destination. The others may be given up. */
static bool is_essential(const UploadQueue *queue, uint64_t serial)
{
    return serial && (serial == queue->newest || serial == queue->best);
}

/* The newest, then the best, then the rest from new to old. After a stop request, only the first two. */
static Upload *next_upload(const Uploader *uploader)
{
    const UploadQueue *queue = uploader->queue;
    Upload *other = NULL;
    for (size_t i = queue->count; i-- > 0;) {
        Upload *queued = &queue->uploads[i];
        if (!(queued->pending & uploader->bit))
            continue;
        if (is_essential(queue, queued->serial))
            return queued;
        other = other ? other : queued;
    }
    return queue->stopping ? NULL : other;
}

/* The best checkpoint, if it has yet to reach this destination. */
static const Upload *pending_best(const Uploader *uploader)
{
    const Upload *best = find_upload(uploader->queue, uploader->queue->best);
    return best && (best->pending & uploader->bit) ? best : NULL;
}

static bool has_work(const Uploader *uploader)
{
    return next_upload(uploader) || !uploader->inputs_sent || uploader->needs_cleanup;
}

/* Says, for a warning or an error, where the newest checkpoint is and what this destination has. To be freed. */
static char *describe_state(const Uploader *uploader)
{
    const Upload *newest = find_upload(uploader->queue, uploader->queue->newest);
    if (!newest && uploader->last_step < 0)
        return mem_strdup("there is no checkpoint to copy yet");
    if (!newest || !uploader->lacks_newest)
        return mem_strdup("the newest checkpoint has arrived");
    AUTO_FREE char *there = uploader->last_step < 0
                                ? mem_strdup("none from this command has arrived")
                                : mem_format("the last to arrive was step %" PRId64, uploader->last_step);
    return mem_format("step %" PRId64 " is safe at %s, but not yet at %s%s, where %s", newest->step, newest->path,
                      uploader->dir->folder, uploader->dir->stem, there);
}

static void warn_of_delay(const Uploader *uploader, const char *cause)
{
    AUTO_FREE char *state = describe_state(uploader);
    log_warning("%s. ferry keeps trying; %s.", cause, state);
}

static void note_failure(Uploader *uploader, const Error *err)
{
    const double now = clock_seconds();
    if (!uploader->failures++) {
        uploader->failing_since = now;
        warn_of_delay(uploader, err->message);
    }
    uploader->failure = *err;
    uploader->retry_at = now + fmin(ldexp(0.25, MIN(uploader->failures, 16)),
                                    uploader->queue->draining ? MAX_BACKOFF_DRAINING : MAX_BACKOFF);
}

static bool is_copy_of(const CheckpointEntry *entry, const Upload *upload)
{
    return entry && entry->size == upload->size && entry->summary.status >= CHECKPOINT_UNCHECKED &&
           entry->summary.checksum == upload->checksum;
}

/* Another machine may have written the same name meanwhile. The next attempt then chooses another name. */
static bool verify_upload(CheckpointDir *dir, const char *name, const Upload *upload, Error *err)
{
    if (!checkpoint_dir_refresh(dir, err))
        return false;
    CheckpointEntry *entry = checkpoint_dir_find(dir, name);
    if (!entry)
        return fail(err, "%s%s: is not there after the copy", dir->folder, name);
    if (!checkpoint_dir_read_summary(dir, entry, err))
        return false;
    if (!is_copy_of(entry, upload))
        return fail(err, "%s%s: is another file after the copy", dir->folder, name);
    entry->summary.status = CHECKPOINT_VERIFIED;
    return true;
}

/* One attempt at one destination, without the lock. Only an essential checkpoint may push older ones out of a full
 * destination. Sets `seconds` unless the file was there already. */
static bool upload_checkpoint(const Uploader *uploader, const Retention *retention, const Upload *upload,
                              bool essential, double *seconds, Error *err)
{
    CheckpointDir *dir = uploader->dir;
    const double started = clock_seconds();
    AUTO_FREE char *name = retention_choose_name(retention, dir, upload->step, err);
    CheckpointEntry *existing = name ? checkpoint_dir_find(dir, name) : NULL;
    if (!name || (existing && !checkpoint_dir_read_summary(dir, existing, err)))
        return false;
    if (is_copy_of(existing, upload))
        return existing->summary.status == CHECKPOINT_VERIFIED ||
               (checkpoint_dir_upload(dir, upload->path, name, true, err) && verify_upload(dir, name, upload, err));
    /* Overwriting a damaged file would fill Drive's trash, and some mounts cannot overwrite, so it is removed first. */
    if (existing && existing->summary.status == CHECKPOINT_DAMAGED && !checkpoint_dir_remove(dir, existing, err))
        return false;
    if (essential)
        retention_make_room(retention, dir, upload->size, uploader->failures, &uploader->failure);
    if (!checkpoint_dir_upload(dir, upload->path, name, false, err) || !verify_upload(dir, name, upload, err))
        return false;
    *seconds = clock_seconds() - started;
    log_info("Checkpoint %s%s has %s, after %.1f s.", dir->folder, name,
             dir->kind >= STORAGE_CACHED ? "reached the mount, which uploads it later" : "arrived", *seconds);
    return true;
}

/* Makes an attempt, and records the result. False if it has to be tried again. It works on copies, since the queue may
 * change while the lock is released. */
static bool run_upload(Uploader *uploader, Upload upload, Error *err)
{
    UploadQueue *queue = uploader->queue;
    const Retention retention = queue->retention;
    const uint64_t serial = uploader->current = upload.serial;
    const bool essential = is_essential(queue, serial);
    upload.path = mem_strdup(upload.path);
    pthread_mutex_unlock(&queue->lock);
    double seconds = 0;
    const bool succeeded = upload_checkpoint(uploader, &retention, &upload, essential, &seconds, err);
    const bool given_up = !succeeded && !essential && storage_was_full(err);
    if (given_up)
        log_warning("%s. Step %" PRId64 " is left out there, as newer ones have arrived.", err->message, upload.step);
    free(upload.path);
    pthread_mutex_lock(&queue->lock);

    uploader->current = 0;
    if (succeeded) {
        uploader->last_step = MAX(uploader->last_step, upload.step);
        uploader->seconds = seconds > 0 ? fmax(seconds, (seconds + uploader->seconds) / 2) : uploader->seconds;
        uploader->lacks_newest &= serial != queue->newest;
        uploader->needs_cleanup = true;
    }
    Upload *queued = find_upload(queue, serial);
    if (queued && (succeeded || given_up) && !(queued->pending &= ~uploader->bit)) {
        if (queued->delete_after)
            unlink(queued->path);
        remove_upload(queue, queued);
    }
    return succeeded || given_up;
}

static bool upload_next_input(Uploader *uploader, Error *err)
{
    pthread_mutex_unlock(&uploader->queue->lock);
    const bool ok = synced_inputs_send_next(uploader->inputs, err);
    pthread_mutex_lock(&uploader->queue->lock);
    uploader->inputs_sent = synced_inputs_are_sent(uploader->inputs);
    return ok;
}

/* Sends the log and prunes the destination. A failure loses no work, and this runs again after the next upload. */
static void clean_up(Uploader *uploader)
{
    const Retention retention = uploader->queue->retention;
    uploader->needs_cleanup = false;
    pthread_mutex_unlock(&uploader->queue->lock);
    Error err;
    if (!synced_inputs_send_log(uploader->inputs, &err) && !uploader->dir->transfer.cancelled)
        log_warning("%s. The log there is behind.", err.message);
    if (!retention_prune(&retention, uploader->dir, &err) && !uploader->dir->transfer.cancelled)
        log_warning("%s. Pruning is postponed.", err.message);
    pthread_mutex_lock(&uploader->queue->lock);
}

/* One checkpoint, one input file and the cleanup, so that frequent saves starve neither of the last two. Called with
 * the lock held. */
static void work_once(Uploader *uploader)
{
    Transfer *transfer = &uploader->dir->transfer;
    const Upload *next = next_upload(uploader);
    Error err;
    transfer->cancelled = false;
    if (uploader->failures <= 1) /* the first retry gets a full timeout too */
        transfer->progressed = clock_seconds();
    uploader->busy = true;
    const bool writes = next || !uploader->inputs_sent, uploaded = !next || run_upload(uploader, *next, &err);
    const bool ok = uploaded && (uploader->inputs_sent || upload_next_input(uploader, &err));
    if (ok && writes && uploader->failures)
        log_info("%s%s can be written again.", uploader->dir->folder, uploader->dir->stem);
    if (ok)
        uploader->failures = 0;
    else if (!transfer->cancelled)
        note_failure(uploader, &err);
    if (uploaded && uploader->needs_cleanup)
        clean_up(uploader);
    uploader->needs_cleanup |= ok && transfer->cancelled;
    uploader->busy = false;
    pthread_cond_broadcast(&uploader->queue->changed);
}

static void *uploader_main(void *argument)
{
    Uploader *uploader = argument;
    UploadQueue *queue = uploader->queue;
    checkpoint_dir_remove_leftovers(uploader->dir);
    pthread_mutex_lock(&queue->lock);
    while (!queue->closing) {
        const double delay = has_work(uploader) ? uploader->retry_at - clock_seconds() : MAX_BACKOFF;
        if (delay > 0)
            wait_at_most(queue, delay);
        else
            work_once(uploader);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

void upload_queue_start(UploadQueue *queue, const Retention *retention)
{
    queue->retention = *retention;
    queue->retention.before_remove = NULL;
    for (; queue->started < queue->uploader_count; queue->started++) {
        Uploader *uploader = &queue->uploaders[queue->started];
        uploader->inputs_sent = synced_inputs_are_sent(uploader->inputs);
        const int status = thread_start(&uploader->thread, uploader_main, uploader);
        if (status != 0) {
            error_set(&queue->start_error, ERROR_FAILED, "cannot start the checkpoint upload thread: %s",
                      strerror(status));
            log_warning("%s", queue->start_error.message);
            return;
        }
    }
}

bool upload_queue_free(UploadQueue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closing = true;
    for (int i = 0; i < queue->uploader_count; i++)
        queue->uploaders[i].dir->transfer.cancelled = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    const struct timespec until = seconds_from_now(2);
    for (int i = 0; i < queue->started; i++)
        if (pthread_timedjoin_np(queue->uploaders[i].thread, NULL, &until) != 0)
            return false;
    while (queue->count)
        remove_upload(queue, &queue->uploads[queue->count - 1]);
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
    free(queue->uploads);
    free(queue);
    return true;
}

void upload_queue_add(UploadQueue *queue, const CheckpointDir *source, const CheckpointEntry *entry, bool delete_after)
{
    pthread_mutex_lock(&queue->lock);
    RESERVE(queue->uploads, queue->capacity, queue->count + 1);
    Upload *queued = &queue->uploads[queue->count++];
    *queued = (Upload){mem_strdup(entry->path), entry->step,     entry->size,
                       entry->summary.checksum, ++queue->newest, delete_after};
    const RunRecord *run = &entry->summary.run;
    if (validation_is_among_best(run->validations, run->validation_count, entry->step, queue->config->best_metric, 1))
        queue->best = queued->serial;
    queue->retention.step = MAX(queue->retention.step, entry->step);
    for (Uploader *uploader = queue->uploaders; uploader < queue->uploaders + queue->uploader_count; uploader++) {
        uploader->lacks_newest = uploader->dir != source;
        if (!uploader->lacks_newest) {
            uploader->last_step = MAX(uploader->last_step, entry->step);
            continue;
        }
        queued->pending |= uploader->bit;
        uploader->retry_at = 0;
        if (uploader->failures)
            warn_of_delay(uploader, uploader->failure.message);
        else if (uploader->busy && clock_seconds() - uploader->dir->transfer.progressed > STALL_WARNING)
            warn_of_delay(uploader, "The storage has not answered for a while");
    }
    if (!queued->pending)
        remove_upload(queue, queued);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

bool upload_queue_remove(UploadQueue *queue, const char *path, bool force)
{
    bool in_use = false;
    pthread_mutex_lock(&queue->lock);
    for (Upload *queued = queue->uploads; queued < queue->uploads + queue->count; queued++) {
        if (strcmp(queued->path, path) != 0)
            continue;
        for (int i = 0; i < queue->uploader_count; i++)
            in_use |= !force && queue->uploaders[i].current == queued->serial;
        if (!in_use)
            remove_upload(queue, queued);
        break;
    }
    pthread_mutex_unlock(&queue->lock);
    return !in_use;
}

double upload_queue_seconds_needed(UploadQueue *queue, uint64_t size)
{
    double most = 0;
    pthread_mutex_lock(&queue->lock);
    for (const Uploader *uploader = queue->uploaders; uploader < queue->uploaders + queue->uploader_count; uploader++) {
        const double setup = uploader->dir->remote ? 2 : 0.5;
        most = fmax(most, setup + (uploader->seconds > 0 ? 1.5 * uploader->seconds : (double)size / ASSUMED_SPEED));
    }
    pthread_mutex_unlock(&queue->lock);
    return most;
}

/* An upload that makes progress is always waited for, and so is one retry. After a stop request, this also cancels any
 * upload that holds up an essential one. `began` is when the wait did, and `essentials_done` when the last essential
 * file arrived. */
static bool should_wait_for(Uploader *uploader, double began, double *essentials_done)
{
    const UploadQueue *queue = uploader->queue;
    Transfer *transfer = &uploader->dir->transfer;
    const double now = clock_seconds(), progressed = transfer->progressed;
    const double timeout = fmin(queue->config->timeout, queue->stopping ? TIMEOUT_ON_STOP : INFINITY);
    const bool uploads_most_urgent =
        uploader->current == (uploader->lacks_newest ? queue->newest : queue->best) && uploader->current;
    if (queue->stopping && uploader->busy && !uploads_most_urgent && (uploader->current || next_upload(uploader)))
        transfer->cancelled = true;
    if (uploader->lacks_newest || pending_best(uploader) || !uploader->inputs_sent)
        *essentials_done = now;
    if (!uploader->busy)
        return has_work(uploader) && !(uploader->failures > 1 && now - fmax(uploader->failing_since, began) > timeout);
    return now - fmax(progressed, began) <= fmax(timeout, MIN_STALL_TIMEOUT) &&
           !(queue->stopping && now - *essentials_done > CLEANUP_ON_STOP);
}

/* -max_time is a deadline. After a spot notice, uploads go on until the machine is shut down. */
static bool is_out_of_time(void)
{
    return stop_cause() != STOP_SPOT_NOTICE && clock_seconds() >= stop_deadline() - 0.1;
}

static void wait_for_uploaders(UploadQueue *queue)
{
    const double began = clock_seconds();
    double essentials_done = began, announce_at = began + 2;
    queue->draining = true;
    for (Uploader *uploader = queue->uploaders; uploader < queue->uploaders + queue->uploader_count; uploader++) {
        uploader->retry_at = 0;
        uploader->needs_cleanup = true;
    }
    pthread_cond_broadcast(&queue->changed);
    for (bool waiting = true; waiting && !is_out_of_time();) {
        queue->stopping = stop_cause() != STOP_NONE;
        waiting = false;
        for (int i = 0; i < queue->uploader_count; i++)
            waiting |= should_wait_for(&queue->uploaders[i], began, &essentials_done);
        if (waiting && clock_seconds() > announce_at) {
            log_info("Waiting for checkpoint uploads...");
            announce_at += MAX_BACKOFF;
        }
        if (waiting)
            wait_at_most(queue, 0.05);
    }
}

static bool check_uploaded(const Uploader *uploader, Error *err)
{
    const char *cause = uploader->failures ? uploader->failure.message
                        : is_out_of_time() ? "-max_time ran out"
                                           : "the storage does not answer";
    AUTO_FREE char *state = describe_state(uploader);
    if (uploader->lacks_newest)
        return fail(err, "%s; the same command on this machine copies it; the cause: %s", state, cause);
    const Upload *best = pending_best(uploader);
    if (best)
        return fail(err,
                    "the best checkpoint is safe at %s, but not yet at %s%s; the same command on this machine copies "
                    "it; the cause: %s",
                    best->path, uploader->dir->folder, uploader->dir->stem, cause);
    return uploader->inputs_sent ||
           fail(err, "%s%s: the data has not arrived; the same command on this machine copies it; the cause: %s",
                uploader->dir->folder, uploader->dir->stem, cause);
}

bool upload_queue_drain(UploadQueue *queue, Error *err)
{
    if (queue->started < queue->uploader_count)
        return fail(err, "%s", queue->start_error.message);
    pthread_mutex_lock(&queue->lock);
    wait_for_uploaders(queue);
    bool ok = true;
    for (int i = 0; ok && i < queue->uploader_count; i++)
        ok = check_uploaded(&queue->uploaders[i], err);
    for (size_t i = 0; ok && i < queue->count; i++)
        log_warning("The older %s has not been copied; the same command on this machine does that.",
                    queue->uploads[i].path);
    pthread_mutex_unlock(&queue->lock);
    return ok;
}
