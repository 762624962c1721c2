#include "core/distributed/heartbeat.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/stop.h"
#include "core/base/threads.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Silence is counted in beats rather than by the clock, so a job that is suspended as a whole loses nobody. */
enum { BEATS_A_SECOND = 20 };
/* When a rank dies, mpirun sends the rest SIGTERM and, a second later, SIGKILL. That second is for saving. */
enum { SILENT_BEATS_AT_A_STOP = BEATS_A_SECOND / 2 };

typedef struct Peer {
    char name[RANK_NAME_SIZE];
    Pulse heard;
    int64_t silent_beats;
    bool lost, told_of_leaving;
} Peer;

struct Watch {
    pthread_mutex_t lock; /* of all below */
    pthread_t thread;
    Link *link;
    double patience;
    Pulse own;
    Peer *peers;     /* by rank */
    Error loss;      /* the first; no message while there is none */
    bool unfinished; /* a collective was given up */
    bool guarded;
    int64_t stuck_beats;
};

static void lose(Watch *watch, Peer *peer, const char *what, int number, const char *unit)
{
    peer->lost = true;
    if (!watch->loss.message[0])
        error_set(&watch->loss, ERROR_FAILED, "%s %s %d%s", peer->name, what, number, unit);
    stop_request(STOP_LOST_RANK, 0);
}

static void heed(const Watch *watch, Peer *peer, const Pulse *pulse)
{
    if (pulse->stop_cause != STOP_NONE && pulse->stop_cause != STOP_LOST_RANK)
        stop_request(pulse->stop_cause, pulse->stop_signal);
    if (watch->link->rank == 0) {
        stop_set_deadline(clock_seconds() + pulse->seconds_left);
        if (pulse->saves_wanted != peer->heard.saves_wanted)
            stop_request_save();
    }
    peer->heard = *pulse;
    peer->silent_beats = 0;
}

static void listen_to(Watch *watch, int rank)
{
    Link *link = watch->link;
    Peer *peer = &watch->peers[rank];
    int status = 0;
    const bool ended = link->has_ended && link->has_ended(link, rank, &status);
    for (Pulse pulse; !peer->heard.leaving && link->hear(link, rank, &pulse);)
        heed(watch, peer, &pulse);
    if (peer->heard.leaving) {
        peer->told_of_leaving |= ended;
        return;
    }
    if (ended && WIFSIGNALED(status))
        lose(watch, peer, "was killed by signal", WTERMSIG(status), "");
    else if (ended)
        lose(watch, peer, "has exited with status", WEXITSTATUS(status), "");
    else if ((double)peer->silent_beats++ > watch->patience * BEATS_A_SECOND)
        lose(watch, peer, "has been silent for", (int)watch->patience, " s");
}

static bool is_broken(const Watch *watch)
{
    bool broken = watch->loss.message[0] || watch->unfinished;
    for (int rank = 0; rank < watch->link->size; rank++)
        broken |= watch->peers[rank].heard.failed;
    return broken;
}

static void end_if_stuck(Watch *watch)
{
    watch->stuck_beats = watch->guarded && is_broken(watch) ? watch->stuck_beats + 1 : 0;
    if ((double)watch->stuck_beats <= watch->patience * BEATS_A_SECOND)
        return;
    Error cause = watch->loss;
    for (const Peer *peer = watch->peers; peer < watch->peers + watch->link->size && !cause.message[0]; peer++)
        if (peer->heard.failed)
            error_set(&cause, ERROR_FAILED, "%s: %s", peer->name, peer->heard.error.message);
    fprintf(stderr, "ferry: %s: the GPU of %s still waits for it, so nothing more is saved\n", cause.message,
            watch->peers[watch->link->rank].name);
    _exit(ERROR_FAILED);
}

/* False once this rank and all that are left have taken leave of each other. */
static bool beat(Watch *watch)
{
    Link *link = watch->link;
    Pulse *own = &watch->own;
    own->stop_cause = (int)stop_cause();
    own->stop_signal = stop_signal();
    own->seconds_left = stop_deadline() - clock_seconds();
    own->saves_wanted += link->rank != 0 && stop_take_save_request();
    bool parted = own->leaving;
    for (int rank = 0; rank < link->size; rank++) {
        Peer *peer = &watch->peers[rank];
        if (rank == link->rank || peer->lost)
            continue;
        listen_to(watch, rank);
        if (!peer->lost && !peer->told_of_leaving && link->tell(link, rank, own))
            peer->told_of_leaving = own->leaving;
        parted &= peer->lost || (peer->told_of_leaving && peer->heard.leaving);
    }
    if (link->failure[0] && !watch->loss.message[0]) {
        error_set(&watch->loss, ERROR_FAILED, "%s", link->failure);
        stop_request(STOP_LOST_RANK, 0);
    }
    end_if_stuck(watch);
    return !parted && !(own->leaving && link->failure[0]);
}

static void *keep_watch(void *given)
{
    Watch *watch = given;
    for (;;) {
        pthread_mutex_lock(&watch->lock);
        const bool goes_on = beat(watch);
        pthread_mutex_unlock(&watch->lock);
        if (!goes_on)
            return NULL;
        usleep(1000000 / BEATS_A_SECOND);
    }
}

static void watch_free(Watch *watch, bool orderly)
{
    watch->link->close(watch->link, orderly);
    free(watch->peers);
    free(watch);
}

Watch *watch_start(Link *link, double patience, Error *err)
{
    Watch *watch = mem_alloc(1, sizeof *watch);
    *watch = (Watch){PTHREAD_MUTEX_INITIALIZER, .link = link, .patience = patience,
                     .peers = mem_alloc(link->size, sizeof(Peer))};
    for (int rank = 0; rank < link->size; rank++)
        snprintf(watch->peers[rank].name, RANK_NAME_SIZE, "rank %d", rank);
    if (!link->failure[0] && thread_start(&watch->thread, keep_watch, watch) == 0)
        return watch;
    error_set(err, ERROR_FAILED, "%s", link->failure[0] ? link->failure : "cannot start a thread");
    watch_free(watch, false);
    return NULL;
}

void watch_name(Watch *watch, int rank, const char *name)
{
    pthread_mutex_lock(&watch->lock);
    snprintf(watch->peers[rank].name, RANK_NAME_SIZE, "%s", name);
    pthread_mutex_unlock(&watch->lock);
}

void watch_quote(Watch *watch, int rank, const Error *quoted, Error *err)
{
    error_set(err, quoted->kind, "%s: %s", watch->peers[rank].name, quoted->message);
}

/* Whether the collective after those that this rank has completed can still succeed. */
static bool can_go_on(Watch *watch, Error *err)
{
    for (int rank = 0; rank < watch->link->size; rank++) {
        const Pulse *heard = &watch->peers[rank].heard;
        if (watch->peers[rank].silent_beats > SILENT_BEATS_AT_A_STOP && stop_cause() && !watch->loss.message[0])
            return fail(err, "interrupted");
        if (!heard->leaving || heard->collectives > watch->own.collectives)
            continue;
        watch_quote(watch, rank, heard->failed ? &heard->error : &(Error){ERROR_FAILED, "has finished early"}, err);
        return false;
    }
    return (!watch->loss.message[0] && !watch->unfinished) || fail(err, "the others cannot go on without it");
}

/* An answer usually comes at once. When it does not, a rank is still at work, and may be sharing this core. */
static void pause_after(double waited)
{
    if (waited < 2e-3)
        sched_yield();
    else
        usleep((useconds_t)(1e6 * fmin(waited / 50, 2e-3)));
}

bool watch_run(Watch *watch, const Collective *collective, Error *err)
{
    Link *link = watch->link;
    const double started = clock_seconds();
    pthread_mutex_lock(&watch->lock);
    bool ok = can_go_on(watch, err);
    if (ok)
        link->start(link, collective);
    while (ok && !link->is_done(link, collective)) {
        pthread_mutex_unlock(&watch->lock);
        pause_after(clock_seconds() - started);
        pthread_mutex_lock(&watch->lock);
        ok = can_go_on(watch, err);
    }
    watch->own.collectives += ok;
    watch->unfinished |= !ok;
    pthread_mutex_unlock(&watch->lock);
    return ok;
}

bool watch_is_broken(Watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    const bool broken = is_broken(watch);
    pthread_mutex_unlock(&watch->lock);
    return broken;
}

void watch_guard(Watch *watch, bool guarded)
{
    pthread_mutex_lock(&watch->lock);
    watch->guarded = guarded;
    pthread_mutex_unlock(&watch->lock);
}

static void blame_loss(const Watch *watch, Error *err)
{
    error_prefix(err, "%s", watch->loss.message);
    err->kind = ERROR_FAILED;
}

bool watch_leave(Watch *watch, bool ok, Error *err)
{
    pthread_mutex_lock(&watch->lock);
    watch->own.leaving = true;
    watch->own.failed = !ok;
    if (!ok)
        watch->own.error = *err;
    if (!ok && watch->loss.message[0])
        blame_loss(watch, &watch->own.error);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->thread, NULL);
    /* By now every rank is accounted for, also one whose loss a card noticed first. */
    if (!ok && watch->loss.message[0])
        blame_loss(watch, err);

    /* A rank with a failure to report does so without waiting: mpirun may be about to kill it. */
    const bool reports = !ok && !watch->peers[0].heard.leaving;
    /* A host that vanishes now would leave MPI waiting, with nobody on watch. */
    alarm((unsigned)watch->patience);
    watch_free(watch, !reports && !watch->loss.message[0]);
    alarm(0);
    return !reports;
}
