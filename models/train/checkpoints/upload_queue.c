#include "models/train/checkpoints/upload_queue.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "core/base/threads.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_UPLOADERS = 2 };

/* In seconds. */
enum {
    LONGEST_PAUSE = 60,
    LONGEST_PAUSE_AT_END = 4,
    SILENCE = 60,
    PATIENCE_ON_STOP = 90,
    TIDYING_ON_STOP = 5,
    SLOW_SYNC = 3
};

/* Bytes a second, until a copy has been timed. */
#define ASSUMED_SPEED 10e6

typedef struct Upload {
    char *path;
    int64_t step;
    uint64_t size;
    uint32_t checksum; /* its label's */
    bool may_prune_for_space;
    int failures; /* of the attempts just before */
} Upload;

typedef struct Entry {
    Upload upload;
    uint64_t serial;
    unsigned awaited; /* a bit for each uploader */
    bool disposable;
} Entry;

typedef struct Uploader {
    UploadQueue *queue;
    CheckpointDir *dir;
    SyncedInputs *inputs;
    unsigned bit;
    pthread_t thread;
    bool started;

    /* Under the outbox's lock. */
    bool busy, supplied, untidy, behind;
    uint64_t carrying; /* an entry's serial, or 0 */
    int64_t arrived;   /* the highest step delivered, or -1 */
    double seconds;    /* that a delivery takes; 0 until one has been timed */
    int failures;      /* in a row */
    double failing_since, retry_at;
    Error failure;
} Uploader;

struct UploadQueue {
    const CheckpointStoreConfig *config;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Retention retention;
    Entry *entries; /* oldest first */
    size_t count, capacity;
    uint64_t newest; /* the serial that was given last */
    uint64_t best;   /* that of the run's best validation, or 0 */
    Uploader uploaders[MAX_UPLOADERS];
    int uploader_count;
    bool draining, stopping, closing;
};

UploadQueue *upload_queue_create(const CheckpointStoreConfig *config)
{
    UploadQueue *queue = mem_alloc(1, sizeof *queue);
    queue->config = config;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

void upload_queue_add_destination(UploadQueue *queue, CheckpointDir *dir, SyncedInputs *inputs)
{
    const int index = queue->uploader_count++;
    REQUIRE(index < MAX_UPLOADERS);
    queue->uploaders[index] = (Uploader){queue, dir, inputs, 1U << index, .arrived = -1};
}

static void wait_at_most(UploadQueue *queue, double seconds)
{
    const struct timespec until = seconds_from_now(seconds);
    pthread_cond_timedwait(&queue->changed, &queue->lock, &until);
}

static void drop_entry(UploadQueue *queue, Entry *entry)
{
    free(entry->upload.path);
    memmove(entry, entry + 1, (queue->entries + --queue->count - entry) * sizeof *entry);
}

static Entry *find_entry(const UploadQueue *queue, uint64_t serial)
{
    for (size_t i = 0; i < queue->count; i++)
        if (queue->entries[i].serial == serial)
            return &queue->entries[i];
    return NULL;
}

static bool is_essential(const UploadQueue *queue, uint64_t serial)
{
    return serial && (serial == queue->newest || serial == queue->best);
}

/* The newest, then the best, then the rest from new to old. On a stop, only the first two are worth the time. */
static Entry *next_entry(const Uploader *uploader)
{
    const UploadQueue *queue = uploader->queue;
    Entry *other = NULL;
    for (size_t i = queue->count; i-- > 0;) {
        Entry *entry = &queue->entries[i];
        if (!(entry->awaited & uploader->bit))
            continue;
        if (is_essential(queue, entry->serial))
            return entry;
        other = other ? other : entry;
    }
    return queue->stopping ? NULL : other;
}

/* The best checkpoint, if it has yet to reach this destination. */
static const Entry *awaited_best(const Uploader *uploader)
{
    const Entry *best = find_entry(uploader->queue, uploader->queue->best);
    return best && (best->awaited & uploader->bit) ? best : NULL;
}

static bool has_work(const Uploader *uploader)
{
    return next_entry(uploader) || !uploader->supplied || uploader->untidy;
}

/* For a destination that lacks the newest checkpoint. */
static void describe_safety(const Uploader *uploader, char *text, size_t size)
{
    const UploadQueue *queue = uploader->queue;
    const Entry *newest = find_entry(queue, queue->newest);
    char there[64] = "none from this command has arrived";
    if (uploader->arrived >= 0)
        snprintf(there, sizeof there, "the last to arrive was step %" PRId64, uploader->arrived);
    if (newest && uploader->behind)
        snprintf(text, size, "step %" PRId64 " is safe at %s, but not yet at %s%s, where %s", newest->upload.step,
                 newest->upload.path, uploader->dir->folder, uploader->dir->stem, there);
    else
        snprintf(text, size, "%s",
                 newest || uploader->arrived >= 0 ? "the newest checkpoint has arrived"
                                                  : "there is no checkpoint to copy yet");
}

static void warn_of_delay(const Uploader *uploader, const char *cause)
{
    char safety[2048];
    describe_safety(uploader, safety, sizeof safety);
    log_warning("%s. ferry keeps trying; %s.", cause, safety);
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
                                    uploader->queue->draining ? LONGEST_PAUSE_AT_END : LONGEST_PAUSE);
}

static bool is_parcel(const CheckpointEntry *saved, const Upload *upload)
{
    return saved && saved->size == upload->size && saved->label.health >= HEALTH_PRESUMED &&
           saved->label.checksum == upload->checksum;
}

/* Another machine may have taken the name meanwhile. The next attempt then goes beside it. */
static bool confirm(CheckpointDir *dir, const char *name, const Upload *upload, Error *err)
{
    if (!checkpoint_dir_refresh(dir, err))
        return false;
    CheckpointEntry *saved = checkpoint_dir_find(dir, name);
    if (saved && !checkpoint_dir_read_summary(dir, saved, err))
        return false;
    if (!is_parcel(saved, upload))
        return fail(err, "%s%s: is %s after the copy", dir->folder, name, saved ? "another file" : "not there");
    saved->label.health = HEALTH_SOUND;
    return true;
}

static bool deliver_as(CheckpointDir *dir, const Retention *retention, const Upload *upload, const char *name,
                       bool *copied, Error *err)
{
    const Error failure = *err;
    CheckpointEntry *holder = checkpoint_dir_find(dir, name);
    if (holder && !checkpoint_dir_read_summary(dir, holder, err))
        return false;
    *copied = !is_parcel(holder, upload);
    if (!*copied && holder->label.health == HEALTH_SOUND)
        return true;
    /* Replaced, it would fill Drive's trash; and some mounts replace nothing. */
    if (holder && holder->label.health == HEALTH_DAMAGED && !checkpoint_dir_remove(dir, holder, err))
        return false;
    if (*copied && upload->may_prune_for_space)
        retention_make_room(retention, dir, upload->size, upload->failures, &failure);
    return checkpoint_dir_put(dir, upload->path, name, !*copied, err) && confirm(dir, name, upload, err);
}

/* `err` comes in with the last failure. `seconds` is 0 if the file was there already. */
static bool deliver(CheckpointDir *dir, const Retention *retention, const Upload *upload, double *seconds, Error *err)
{
    const double started = clock_seconds();
    char *name = checkpoint_dir_refresh(dir, err) ? retention_place(retention, dir, upload->step, err) : NULL;
    bool copied = false, ok = name && deliver_as(dir, retention, upload, name, &copied, err);
    *seconds = copied ? clock_seconds() - started : 0;
    if (ok && copied)
        log_info("Checkpoint %s%s has %s, after %.1f s.", dir->folder, name,
                 dir->kind >= STORAGE_CACHED ? "reached the mount, which uploads it later" : "arrived", *seconds);
    free(name);
    return ok;
}

/* Only the newest and the best are worth thinning the shelf for. */
static bool carry(Uploader *uploader, const Entry *next, Error *err)
{
    UploadQueue *queue = uploader->queue;
    const Retention retention = queue->retention;
    const uint64_t serial = uploader->carrying = next->serial;
    Upload upload = next->upload;
    upload.path = mem_strdup(upload.path);
    upload.may_prune_for_space = is_essential(queue, serial);
    upload.failures = uploader->failures;
    *err = uploader->failure;
    pthread_mutex_unlock(&queue->lock);
    double seconds;
    const bool arrived = deliver(uploader->dir, &retention, &upload, &seconds, err);
    const bool given_up = !arrived && !upload.may_prune_for_space && storage_was_full(err);
    if (given_up)
        log_warning("%s. Step %" PRId64 " is left out there, as newer ones have arrived.", err->message, upload.step);
    free(upload.path);
    pthread_mutex_lock(&queue->lock);

    uploader->carrying = 0;
    if (arrived) {
        uploader->arrived = MAX(uploader->arrived, upload.step);
        uploader->seconds = seconds > 0 ? fmax(seconds, (seconds + uploader->seconds) / 2) : uploader->seconds;
        uploader->behind &= serial != queue->newest;
        uploader->untidy = true;
    }
    Entry *entry = find_entry(queue, serial);
    if (entry && (arrived || given_up) && !(entry->awaited &= ~uploader->bit)) {
        if (entry->disposable)
            unlink(entry->upload.path);
        drop_entry(queue, entry);
    }
    return arrived || given_up;
}

static bool supply(Uploader *uploader, Error *err)
{
    pthread_mutex_unlock(&uploader->queue->lock);
    const bool ok = synced_inputs_send_next(uploader->inputs, err);
    pthread_mutex_lock(&uploader->queue->lock);
    uploader->supplied = synced_inputs_are_sent(uploader->inputs);
    return ok;
}

/* What goes wrong here loses no work, and is made good after the next delivery. */
static void tidy(Uploader *uploader)
{
    const Retention retention = uploader->queue->retention;
    uploader->untidy = false;
    pthread_mutex_unlock(&uploader->queue->lock);
    Error err;
    if (!synced_inputs_send_log(uploader->inputs, &err) && !uploader->dir->transfer.cancelled)
        log_warning("%s. The log there is behind.", err.message);
    if (!retention_prune(&retention, uploader->dir, &err) && !uploader->dir->transfer.cancelled)
        log_warning("%s. Pruning is put off.", err.message);
    pthread_mutex_lock(&uploader->queue->lock);
}

/* A little of each kind of work, so that frequent saves starve none. Called and left with the lock held. */
static void make_round(Uploader *uploader)
{
    Transfer *transfer = &uploader->dir->transfer;
    const Entry *next = next_entry(uploader);
    Error err;
    transfer->cancelled = false;
    if (uploader->failures <= 1) /* the first retry has as long as the first try */
        transfer->progressed = clock_seconds();
    uploader->busy = true;
    const bool writes = next || !uploader->supplied, carried = !next || carry(uploader, next, &err);
    const bool ok = carried && (uploader->supplied || supply(uploader, &err));
    if (ok && writes && uploader->failures)
        log_info("%s%s can be written again.", uploader->dir->folder, uploader->dir->stem);
    if (ok)
        uploader->failures = 0;
    else if (!transfer->cancelled)
        note_failure(uploader, &err);
    if (carried && uploader->untidy)
        tidy(uploader);
    uploader->untidy |= ok && transfer->cancelled;
    uploader->busy = false;
    pthread_cond_broadcast(&uploader->queue->changed);
}

static void *uploader_main(void *argument)
{
    Uploader *uploader = argument;
    UploadQueue *queue = uploader->queue;
    checkpoint_dir_sweep(uploader->dir);
    pthread_mutex_lock(&queue->lock);
    while (!queue->closing) {
        const double pause = has_work(uploader) ? uploader->retry_at - clock_seconds() : LONGEST_PAUSE;
        if (pause > 0)
            wait_at_most(queue, pause);
        else
            make_round(uploader);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

bool upload_queue_start(UploadQueue *queue, const Retention *retention, Error *err)
{
    queue->retention = *retention;
    queue->retention.release = NULL;
    int status = 0;
    for (int i = 0; i < queue->uploader_count && status == 0; i++) {
        Uploader *uploader = &queue->uploaders[i];
        uploader->supplied = synced_inputs_are_sent(uploader->inputs);
        status = thread_start(&uploader->thread, uploader_main, uploader);
        uploader->started = status == 0;
    }
    return status == 0 || fail(err, "cannot start the thread that copies checkpoints: %s", strerror(status));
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
    bool joined = true;
    for (int i = 0; i < queue->uploader_count; i++)
        joined &= !queue->uploaders[i].started || pthread_timedjoin_np(queue->uploaders[i].thread, NULL, &until) == 0;
    if (!joined)
        return false;
    while (queue->count)
        drop_entry(queue, &queue->entries[queue->count - 1]);
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
    free(queue->entries);
    free(queue);
    return true;
}

void upload_queue_post(UploadQueue *queue, const CheckpointDir *source, const CheckpointEntry *saved, bool disposable)
{
    pthread_mutex_lock(&queue->lock);
    RESERVE(queue->entries, queue->capacity, queue->count + 1);
    Entry *entry = &queue->entries[queue->count++];
    *entry = (Entry){{mem_strdup(saved->path), saved->step, saved->size, saved->label.checksum},
                     ++queue->newest,
                     .disposable = disposable};
    const RunRecord *run = &saved->label.run;
    if (validation_is_among_best(run->validations, run->validation_count, saved->step, queue->config->best_metric, 1))
        queue->best = entry->serial;
    queue->retention.step = MAX(queue->retention.step, saved->step);
    for (Uploader *uploader = queue->uploaders; uploader < queue->uploaders + queue->uploader_count; uploader++) {
        uploader->behind = uploader->dir != source;
        if (!uploader->behind) {
            uploader->arrived = MAX(uploader->arrived, saved->step);
            continue;
        }
        entry->awaited |= uploader->bit;
        uploader->retry_at = 0;
        if (uploader->failures)
            warn_of_delay(uploader, uploader->failure.message);
        else if (uploader->busy && clock_seconds() - uploader->dir->transfer.progressed > SILENCE)
            warn_of_delay(uploader, "The storage has not answered for a while");
    }
    if (!entry->awaited)
        drop_entry(queue, entry);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

bool upload_queue_withdraw(UploadQueue *queue, const char *path, bool even_in_use)
{
    bool in_use = false;
    pthread_mutex_lock(&queue->lock);
    for (Entry *entry = queue->entries; entry < queue->entries + queue->count; entry++) {
        if (strcmp(entry->upload.path, path) != 0)
            continue;
        for (int i = 0; i < queue->uploader_count; i++)
            in_use |= !even_in_use && queue->uploaders[i].carrying == entry->serial;
        if (!in_use)
            drop_entry(queue, entry);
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

/* Whether the wait for this uploader goes on. A copy that is moving is always waited for, and so is one retry. */
static bool is_awaited(Uploader *uploader, double began, double *essentials_done)
{
    const UploadQueue *queue = uploader->queue;
    Transfer *transfer = &uploader->dir->transfer;
    const double now = clock_seconds(), progressed = transfer->progressed;
    const double patience = fmin(queue->config->timeout, queue->stopping ? PATIENCE_ON_STOP : INFINITY);
    const bool carries_first =
        uploader->carrying == (uploader->behind ? queue->newest : queue->best) && uploader->carrying;
    if (queue->stopping && uploader->busy && !carries_first && (uploader->carrying || next_entry(uploader)))
        transfer->cancelled = true;
    if (uploader->behind || awaited_best(uploader) || !uploader->supplied)
        *essentials_done = now;
    if (!uploader->busy)
        return has_work(uploader) && !(uploader->failures > 1 && now - fmax(uploader->failing_since, began) > patience);
    return now - fmax(progressed, began) <= fmax(patience, SLOW_SYNC) &&
           !(queue->stopping && now - *essentials_done > TIDYING_ON_STOP);
}

/* After a spot notice the machine goes when it goes, and there is no reason to give up first. */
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
        uploader->untidy = true;
    }
    pthread_cond_broadcast(&queue->changed);
    for (bool waiting = true; waiting && !is_out_of_time();) {
        queue->stopping = stop_cause() != STOP_NONE;
        waiting = false;
        for (int i = 0; i < queue->uploader_count; i++)
            waiting |= is_awaited(&queue->uploaders[i], began, &essentials_done);
        if (waiting && clock_seconds() > announce_at) {
            log_info("Waiting for the copies to arrive...");
            announce_at += LONGEST_PAUSE;
        }
        if (waiting)
            wait_at_most(queue, 0.05);
    }
}

static bool check_arrival(const Uploader *uploader, Error *err)
{
    const char *cause = uploader->failures ? uploader->failure.message
                        : is_out_of_time() ? "-max_time ran out"
                                           : "the storage does not answer";
    char safety[2048];
    describe_safety(uploader, safety, sizeof safety);
    if (uploader->behind)
        return fail(err, "%s; the same command on this machine copies it; the cause: %s", safety, cause);
    const Entry *best = awaited_best(uploader);
    if (best)
        return fail(err,
                    "the best checkpoint is safe at %s, but not yet at %s%s; the same command on this machine copies "
                    "it; the cause: %s",
                    best->upload.path, uploader->dir->folder, uploader->dir->stem, cause);
    return uploader->supplied ||
           fail(err, "%s%s: the data has not arrived; the same command on this machine copies it; the cause: %s",
                uploader->dir->folder, uploader->dir->stem, cause);
}

bool upload_queue_drain(UploadQueue *queue, Error *err)
{
    pthread_mutex_lock(&queue->lock);
    wait_for_uploaders(queue);
    bool ok = true;
    for (int i = 0; ok && i < queue->uploader_count; i++)
        ok = check_arrival(&queue->uploaders[i], err);
    for (size_t i = 0; ok && i < queue->count; i++)
        log_warning("The older %s has not been copied; the same command on this machine does that.",
                    queue->entries[i].upload.path);
    pthread_mutex_unlock(&queue->lock);
    return ok;
}
