#include "models/train/checkpoints/upload_queue.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "core/base/threads.h"
#include "models/train/checkpoints/upload.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_COURIERS = 2 };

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

typedef struct Entry {
    Parcel parcel;
    uint64_t serial;
    unsigned awaited; /* a bit for each courier */
    bool disposable;
} Entry;

typedef struct Courier {
    Outbox *outbox;
    Shelf *shelf;
    Supplies *supplies;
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
} Courier;

struct Outbox {
    const StoreConfig *config;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Retention retention;
    Entry *entries; /* oldest first */
    size_t count, capacity;
    uint64_t newest; /* the serial that was given last */
    uint64_t best;   /* that of the run's best validation, or 0 */
    Courier couriers[MAX_COURIERS];
    int courier_count;
    bool draining, stopping, closing;
};

Outbox *outbox_create(const StoreConfig *config)
{
    Outbox *outbox = mem_alloc(1, sizeof *outbox);
    outbox->config = config;
    pthread_mutex_init(&outbox->lock, NULL);
    pthread_cond_init(&outbox->changed, NULL);
    return outbox;
}

void outbox_add_destination(Outbox *outbox, Shelf *shelf, Supplies *supplies)
{
    const int index = outbox->courier_count++;
    REQUIRE(index < MAX_COURIERS);
    outbox->couriers[index] = (Courier){outbox, shelf, supplies, 1U << index, .arrived = -1};
}

static void wait_at_most(Outbox *outbox, double seconds)
{
    const struct timespec until = seconds_from_now(seconds);
    pthread_cond_timedwait(&outbox->changed, &outbox->lock, &until);
}

static void drop_entry(Outbox *outbox, Entry *entry)
{
    free(entry->parcel.path);
    memmove(entry, entry + 1, (outbox->entries + --outbox->count - entry) * sizeof *entry);
}

static Entry *find_entry(const Outbox *outbox, uint64_t serial)
{
    for (size_t i = 0; i < outbox->count; i++)
        if (outbox->entries[i].serial == serial)
            return &outbox->entries[i];
    return NULL;
}

static bool is_essential(const Outbox *outbox, uint64_t serial)
{
    return serial && (serial == outbox->newest || serial == outbox->best);
}

/* The newest, then the best, then the rest from new to old. On a stop, only the first two are worth the time. */
static Entry *next_entry(const Courier *courier)
{
    const Outbox *outbox = courier->outbox;
    Entry *other = NULL;
    for (size_t i = outbox->count; i-- > 0;) {
        Entry *entry = &outbox->entries[i];
        if (!(entry->awaited & courier->bit))
            continue;
        if (is_essential(outbox, entry->serial))
            return entry;
        other = other ? other : entry;
    }
    return outbox->stopping ? NULL : other;
}

/* The best checkpoint, if it has yet to reach this destination. */
static const Entry *awaited_best(const Courier *courier)
{
    const Entry *best = find_entry(courier->outbox, courier->outbox->best);
    return best && (best->awaited & courier->bit) ? best : NULL;
}

static bool has_work(const Courier *courier)
{
    return next_entry(courier) || !courier->supplied || courier->untidy;
}

/* For a destination that lacks the newest checkpoint. */
static void describe_safety(const Courier *courier, char *text, size_t size)
{
    const Outbox *outbox = courier->outbox;
    const Entry *newest = find_entry(outbox, outbox->newest);
    char there[64] = "none from this command has arrived";
    if (courier->arrived >= 0)
        snprintf(there, sizeof there, "the last to arrive was step %" PRId64, courier->arrived);
    if (newest && courier->behind)
        snprintf(text, size, "step %" PRId64 " is safe at %s, but not yet at %s%s, where %s", newest->parcel.step,
                 newest->parcel.path, courier->shelf->folder, courier->shelf->stem, there);
    else
        snprintf(text, size, "%s",
                 newest || courier->arrived >= 0 ? "the newest checkpoint has arrived"
                                                 : "there is no checkpoint to copy yet");
}

static void warn_of_delay(const Courier *courier, const char *cause)
{
    char safety[2048];
    describe_safety(courier, safety, sizeof safety);
    log_warning("%s. ferry keeps trying; %s.", cause, safety);
}

static void note_failure(Courier *courier, const Error *err)
{
    const double now = clock_seconds();
    if (!courier->failures++) {
        courier->failing_since = now;
        warn_of_delay(courier, err->message);
    }
    courier->failure = *err;
    courier->retry_at = now + fmin(ldexp(0.25, MIN(courier->failures, 16)),
                                   courier->outbox->draining ? LONGEST_PAUSE_AT_END : LONGEST_PAUSE);
}

/* Only the newest and the best are worth thinning the shelf for. */
static bool carry(Courier *courier, const Entry *next, Error *err)
{
    Outbox *outbox = courier->outbox;
    const Retention retention = outbox->retention;
    const uint64_t serial = courier->carrying = next->serial;
    Parcel parcel = next->parcel;
    parcel.path = mem_strdup(parcel.path);
    parcel.may_thin = is_essential(outbox, serial);
    parcel.failures = courier->failures;
    *err = courier->failure;
    pthread_mutex_unlock(&outbox->lock);
    double seconds;
    const bool arrived = deliver(courier->shelf, &retention, &parcel, &seconds, err);
    const bool given_up = !arrived && !parcel.may_thin && storage_was_full(err);
    if (given_up)
        log_warning("%s. Step %" PRId64 " is left out there, as newer ones have arrived.", err->message, parcel.step);
    free(parcel.path);
    pthread_mutex_lock(&outbox->lock);

    courier->carrying = 0;
    if (arrived) {
        courier->arrived = MAX(courier->arrived, parcel.step);
        courier->seconds = seconds > 0 ? fmax(seconds, (seconds + courier->seconds) / 2) : courier->seconds;
        courier->behind &= serial != outbox->newest;
        courier->untidy = true;
    }
    Entry *entry = find_entry(outbox, serial);
    if (entry && (arrived || given_up) && !(entry->awaited &= ~courier->bit)) {
        if (entry->disposable)
            unlink(entry->parcel.path);
        drop_entry(outbox, entry);
    }
    return arrived || given_up;
}

static bool supply(Courier *courier, Error *err)
{
    pthread_mutex_unlock(&courier->outbox->lock);
    const bool ok = supplies_send_next(courier->supplies, err);
    pthread_mutex_lock(&courier->outbox->lock);
    courier->supplied = supplies_are_sent(courier->supplies);
    return ok;
}

/* What goes wrong here loses no work, and is made good after the next delivery. */
static void tidy(Courier *courier)
{
    const Retention retention = courier->outbox->retention;
    courier->untidy = false;
    pthread_mutex_unlock(&courier->outbox->lock);
    Error err;
    if (!supplies_send_log(courier->supplies, &err) && !courier->shelf->transfer.cancelled)
        log_warning("%s. The log there is behind.", err.message);
    if (!retention_prune(&retention, courier->shelf, &err) && !courier->shelf->transfer.cancelled)
        log_warning("%s. Pruning is put off.", err.message);
    pthread_mutex_lock(&courier->outbox->lock);
}

/* A little of each kind of work, so that frequent saves starve none. Called and left with the lock held. */
static void make_round(Courier *courier)
{
    Transfer *transfer = &courier->shelf->transfer;
    const Entry *next = next_entry(courier);
    Error err;
    transfer->cancelled = false;
    if (courier->failures <= 1) /* the first retry has as long as the first try */
        transfer->progressed = clock_seconds();
    courier->busy = true;
    const bool writes = next || !courier->supplied, carried = !next || carry(courier, next, &err);
    const bool ok = carried && (courier->supplied || supply(courier, &err));
    if (ok && writes && courier->failures)
        log_info("%s%s can be written again.", courier->shelf->folder, courier->shelf->stem);
    if (ok)
        courier->failures = 0;
    else if (!transfer->cancelled)
        note_failure(courier, &err);
    if (carried && courier->untidy)
        tidy(courier);
    courier->untidy |= ok && transfer->cancelled;
    courier->busy = false;
    pthread_cond_broadcast(&courier->outbox->changed);
}

static void *courier_main(void *argument)
{
    Courier *courier = argument;
    Outbox *outbox = courier->outbox;
    shelf_sweep(courier->shelf);
    pthread_mutex_lock(&outbox->lock);
    while (!outbox->closing) {
        const double pause = has_work(courier) ? courier->retry_at - clock_seconds() : LONGEST_PAUSE;
        if (pause > 0)
            wait_at_most(outbox, pause);
        else
            make_round(courier);
    }
    pthread_mutex_unlock(&outbox->lock);
    return NULL;
}

bool outbox_start(Outbox *outbox, const Retention *retention, Error *err)
{
    outbox->retention = *retention;
    outbox->retention.release = NULL;
    int status = 0;
    for (int i = 0; i < outbox->courier_count && status == 0; i++) {
        Courier *courier = &outbox->couriers[i];
        courier->supplied = supplies_are_sent(courier->supplies);
        status = thread_start(&courier->thread, courier_main, courier);
        courier->started = status == 0;
    }
    return status == 0 || fail(err, "cannot start the thread that copies checkpoints: %s", strerror(status));
}

bool outbox_free(Outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->closing = true;
    for (int i = 0; i < outbox->courier_count; i++)
        outbox->couriers[i].shelf->transfer.cancelled = true;
    pthread_cond_broadcast(&outbox->changed);
    pthread_mutex_unlock(&outbox->lock);
    const struct timespec until = seconds_from_now(2);
    bool joined = true;
    for (int i = 0; i < outbox->courier_count; i++)
        joined &= !outbox->couriers[i].started || pthread_timedjoin_np(outbox->couriers[i].thread, NULL, &until) == 0;
    if (!joined)
        return false;
    while (outbox->count)
        drop_entry(outbox, &outbox->entries[outbox->count - 1]);
    pthread_mutex_destroy(&outbox->lock);
    pthread_cond_destroy(&outbox->changed);
    free(outbox->entries);
    free(outbox);
    return true;
}

void outbox_post(Outbox *outbox, const Shelf *source, const Saved *saved, bool disposable)
{
    pthread_mutex_lock(&outbox->lock);
    RESERVE(outbox->entries, outbox->capacity, outbox->count + 1);
    Entry *entry = &outbox->entries[outbox->count++];
    *entry = (Entry){{mem_strdup(saved->path), saved->step, saved->size, saved->label.checksum},
                     ++outbox->newest,
                     .disposable = disposable};
    const RunRecord *run = &saved->label.run;
    if (validation_is_among_best(run->validations, run->validation_count, saved->step, outbox->config->best_metric, 1))
        outbox->best = entry->serial;
    outbox->retention.step = MAX(outbox->retention.step, saved->step);
    for (Courier *courier = outbox->couriers; courier < outbox->couriers + outbox->courier_count; courier++) {
        courier->behind = courier->shelf != source;
        if (!courier->behind) {
            courier->arrived = MAX(courier->arrived, saved->step);
            continue;
        }
        entry->awaited |= courier->bit;
        courier->retry_at = 0;
        if (courier->failures)
            warn_of_delay(courier, courier->failure.message);
        else if (courier->busy && clock_seconds() - courier->shelf->transfer.progressed > SILENCE)
            warn_of_delay(courier, "The storage has not answered for a while");
    }
    if (!entry->awaited)
        drop_entry(outbox, entry);
    pthread_cond_broadcast(&outbox->changed);
    pthread_mutex_unlock(&outbox->lock);
}

bool outbox_withdraw(Outbox *outbox, const char *path, bool even_in_use)
{
    bool in_use = false;
    pthread_mutex_lock(&outbox->lock);
    for (Entry *entry = outbox->entries; entry < outbox->entries + outbox->count; entry++) {
        if (strcmp(entry->parcel.path, path) != 0)
            continue;
        for (int i = 0; i < outbox->courier_count; i++)
            in_use |= !even_in_use && outbox->couriers[i].carrying == entry->serial;
        if (!in_use)
            drop_entry(outbox, entry);
        break;
    }
    pthread_mutex_unlock(&outbox->lock);
    return !in_use;
}

double outbox_seconds_needed(Outbox *outbox, uint64_t size)
{
    double most = 0;
    pthread_mutex_lock(&outbox->lock);
    for (const Courier *courier = outbox->couriers; courier < outbox->couriers + outbox->courier_count; courier++) {
        const double setup = courier->shelf->remote ? 2 : 0.5;
        most = fmax(most, setup + (courier->seconds > 0 ? 1.5 * courier->seconds : (double)size / ASSUMED_SPEED));
    }
    pthread_mutex_unlock(&outbox->lock);
    return most;
}

/* Whether the wait for this courier goes on. A copy that is moving is always waited for, and so is one retry. */
static bool is_awaited(Courier *courier, double began, double *essentials_done)
{
    const Outbox *outbox = courier->outbox;
    Transfer *transfer = &courier->shelf->transfer;
    const double now = clock_seconds(), progressed = transfer->progressed;
    const double patience = fmin(outbox->config->timeout, outbox->stopping ? PATIENCE_ON_STOP : INFINITY);
    const bool carries_first =
        courier->carrying == (courier->behind ? outbox->newest : outbox->best) && courier->carrying;
    if (outbox->stopping && courier->busy && !carries_first && (courier->carrying || next_entry(courier)))
        transfer->cancelled = true;
    if (courier->behind || awaited_best(courier) || !courier->supplied)
        *essentials_done = now;
    if (!courier->busy)
        return has_work(courier) && !(courier->failures > 1 && now - fmax(courier->failing_since, began) > patience);
    return now - fmax(progressed, began) <= fmax(patience, SLOW_SYNC) &&
           !(outbox->stopping && now - *essentials_done > TIDYING_ON_STOP);
}

/* After a spot notice the machine goes when it goes, and there is no reason to give up first. */
static bool is_out_of_time(void)
{
    return stop_cause() != STOP_SPOT_NOTICE && clock_seconds() >= stop_deadline() - 0.1;
}

static void wait_for_couriers(Outbox *outbox)
{
    const double began = clock_seconds();
    double essentials_done = began, announce_at = began + 2;
    outbox->draining = true;
    for (Courier *courier = outbox->couriers; courier < outbox->couriers + outbox->courier_count; courier++) {
        courier->retry_at = 0;
        courier->untidy = true;
    }
    pthread_cond_broadcast(&outbox->changed);
    for (bool waiting = true; waiting && !is_out_of_time();) {
        outbox->stopping = stop_cause() != STOP_NONE;
        waiting = false;
        for (int i = 0; i < outbox->courier_count; i++)
            waiting |= is_awaited(&outbox->couriers[i], began, &essentials_done);
        if (waiting && clock_seconds() > announce_at) {
            log_info("Waiting for the copies to arrive...");
            announce_at += LONGEST_PAUSE;
        }
        if (waiting)
            wait_at_most(outbox, 0.05);
    }
}

static bool check_arrival(const Courier *courier, Error *err)
{
    const char *cause = courier->failures  ? courier->failure.message
                        : is_out_of_time() ? "-max_time ran out"
                                           : "the storage does not answer";
    char safety[2048];
    describe_safety(courier, safety, sizeof safety);
    if (courier->behind)
        return fail(err, "%s; the same command on this machine copies it; the cause: %s", safety, cause);
    const Entry *best = awaited_best(courier);
    if (best)
        return fail(err,
                    "the best checkpoint is safe at %s, but not yet at %s%s; the same command on this machine copies "
                    "it; the cause: %s",
                    best->parcel.path, courier->shelf->folder, courier->shelf->stem, cause);
    return courier->supplied ||
           fail(err, "%s%s: the data has not arrived; the same command on this machine copies it; the cause: %s",
                courier->shelf->folder, courier->shelf->stem, cause);
}

bool outbox_drain(Outbox *outbox, Error *err)
{
    pthread_mutex_lock(&outbox->lock);
    wait_for_couriers(outbox);
    bool ok = true;
    for (int i = 0; ok && i < outbox->courier_count; i++)
        ok = check_arrival(&outbox->couriers[i], err);
    for (size_t i = 0; ok && i < outbox->count; i++)
        log_warning("The older %s has not been copied; the same command on this machine does that.",
                    outbox->entries[i].parcel.path);
    pthread_mutex_unlock(&outbox->lock);
    return ok;
}
