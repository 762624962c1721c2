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

/* The timeout is counted in heartbeats rather than by the clock, so suspending the whole job loses no rank. */
enum { BEATS_PER_SECOND = 20 };
/* When a rank dies, mpirun sends the rest SIGTERM and, a second later, SIGKILL. That second is for saving. */
enum { MISSED_BEATS_WHEN_STOPPING = BEATS_PER_SECOND / 2 };

typedef struct Peer {
    char name[RANK_NAME_SIZE];
    Heartbeat latest;
    int64_t missed_beats;
    bool lost, sent_last_heartbeat;
} Peer;

struct HeartbeatMonitor {
    pthread_mutex_t lock; /* guards all below */
    pthread_t thread;
    Transport *transport;
    double timeout;
    void (*on_hang)(const Error *);
    Heartbeat own;
    Peer *peers;    /* by rank */
    Error loss;     /* the first loss of a rank; its message is empty while there is none */
    bool abandoned; /* a collective failed before it completed */
    bool armed;
    int64_t watchdog_beats;
    bool orderly; /* every rank has left, and closes its transport too */
};

static void mark_lost(HeartbeatMonitor *monitor, Peer *peer, const char *what, int number, const char *unit)
{
    peer->lost = true;
    if (!monitor->loss.message[0])
        error_set(&monitor->loss, ERROR_FAILED, "%s %s %d%s", peer->name, what, number, unit);
    stop_request(STOP_LOST_RANK, 0);
}

static void apply_heartbeat(const HeartbeatMonitor *monitor, Peer *peer, const Heartbeat *heartbeat)
{
    if (heartbeat->stop_cause != STOP_NONE && heartbeat->stop_cause != STOP_LOST_RANK)
        stop_request(heartbeat->stop_cause, heartbeat->stop_signal);
    if (monitor->transport->rank == 0) {
        stop_set_deadline(clock_seconds() + heartbeat->seconds_left);
        if (heartbeat->save_requests != peer->latest.save_requests)
            stop_request_save();
    }
    peer->latest = *heartbeat;
    peer->missed_beats = 0;
}

static void poll_peer(HeartbeatMonitor *monitor, int rank)
{
    Transport *transport = monitor->transport;
    Peer *peer = &monitor->peers[rank];
    int status = 0;
    const bool exited = transport->has_exited && transport->has_exited(transport, rank, &status);
    for (Heartbeat heartbeat; !peer->latest.leaving && transport->receive_heartbeat(transport, rank, &heartbeat);)
        apply_heartbeat(monitor, peer, &heartbeat);
    if (peer->latest.leaving) {
        peer->sent_last_heartbeat |= exited;
        return;
    }
    if (exited && WIFSIGNALED(status))
        mark_lost(monitor, peer, "was killed by signal", WTERMSIG(status), "");
    else if (exited)
        mark_lost(monitor, peer, "has exited with status", WEXITSTATUS(status), "");
    else if ((double)peer->missed_beats++ > monitor->timeout * BEATS_PER_SECOND)
        mark_lost(monitor, peer, "has been silent for", (int)monitor->timeout, " s");
}

static bool is_broken(const HeartbeatMonitor *monitor)
{
    bool broken = monitor->loss.message[0] || monitor->abandoned;
    for (int rank = 0; rank < monitor->transport->size; rank++)
        broken |= monitor->peers[rank].latest.failed;
    return broken;
}

static void run_watchdog(HeartbeatMonitor *monitor)
{
    monitor->watchdog_beats = monitor->armed && is_broken(monitor) ? monitor->watchdog_beats + 1 : 0;
    if ((double)monitor->watchdog_beats <= monitor->timeout * BEATS_PER_SECOND)
        return;
    Error cause = monitor->loss;
    for (const Peer *peer = monitor->peers; peer < monitor->peers + monitor->transport->size && !cause.message[0];
         peer++)
        if (peer->latest.failed)
            error_set(&cause, ERROR_FAILED, "%s: %s", peer->name, peer->latest.error.message);
    error_set(&cause, ERROR_FAILED, "%s: the GPU of %s still waits for it, so nothing more is saved", cause.message,
              monitor->peers[monitor->transport->rank].name);
    monitor->on_hang(&cause);
}

/* One round. False once this rank and every live peer have exchanged their last heartbeats. */
static bool exchange_heartbeats(HeartbeatMonitor *monitor)
{
    Transport *transport = monitor->transport;
    Heartbeat *own = &monitor->own;
    own->stop_cause = (int)stop_cause();
    own->stop_signal = stop_signal();
    own->seconds_left = stop_deadline() - clock_seconds();
    own->save_requests += transport->rank != 0 && stop_take_save_request();
    bool all_left = own->leaving;
    for (int rank = 0; rank < transport->size; rank++) {
        Peer *peer = &monitor->peers[rank];
        if (rank == transport->rank || peer->lost)
            continue;
        poll_peer(monitor, rank);
        if (!peer->lost && !peer->sent_last_heartbeat && transport->send_heartbeat(transport, rank, own))
            peer->sent_last_heartbeat = own->leaving;
        all_left &= peer->lost || (peer->sent_last_heartbeat && peer->latest.leaving);
    }
    if (transport->failure[0] && !monitor->loss.message[0]) {
        error_set(&monitor->loss, ERROR_FAILED, "%s", transport->failure);
        stop_request(STOP_LOST_RANK, 0);
    }
    run_watchdog(monitor);
    return !all_left && !(own->leaving && transport->failure[0]);
}

static void *heartbeat_main(void *given)
{
    HeartbeatMonitor *monitor = given;
    for (;;) {
        pthread_mutex_lock(&monitor->lock);
        const bool continues = exchange_heartbeats(monitor);
        pthread_mutex_unlock(&monitor->lock);
        if (!continues)
            return NULL;
        usleep(1000000 / BEATS_PER_SECOND);
    }
}

void heartbeat_close(HeartbeatMonitor *monitor)
{
    monitor->transport->close(monitor->transport, monitor->orderly);
    free(monitor->peers);
    free(monitor);
}

HeartbeatMonitor *heartbeat_start(Transport *transport, double timeout, void (*on_hang)(const Error *), Error *err)
{
    HeartbeatMonitor *monitor = mem_alloc(1, sizeof *monitor);
    *monitor = (HeartbeatMonitor){PTHREAD_MUTEX_INITIALIZER, .transport = transport, .timeout = timeout,
                                  .on_hang = on_hang, .peers = mem_alloc(transport->size, sizeof(Peer))};
    for (int rank = 0; rank < transport->size; rank++)
        snprintf(monitor->peers[rank].name, RANK_NAME_SIZE, "rank %d", rank);
    if (!transport->failure[0] && thread_start(&monitor->thread, heartbeat_main, monitor) == 0)
        return monitor;
    error_set(err, ERROR_FAILED, "%s", transport->failure[0] ? transport->failure : "cannot start a thread");
    heartbeat_close(monitor);
    return NULL;
}

void heartbeat_set_name(HeartbeatMonitor *monitor, int rank, const char *name)
{
    pthread_mutex_lock(&monitor->lock);
    snprintf(monitor->peers[rank].name, RANK_NAME_SIZE, "%s", name);
    pthread_mutex_unlock(&monitor->lock);
}

void heartbeat_peer_error(HeartbeatMonitor *monitor, int rank, const Error *peer_error, Error *err)
{
    error_set(err, peer_error->kind, "%s: %s", monitor->peers[rank].name, peer_error->message);
}

/* Whether this rank's next collective can still succeed. */
static bool can_complete(HeartbeatMonitor *monitor, Error *err)
{
    for (int rank = 0; rank < monitor->transport->size; rank++) {
        const Heartbeat *latest = &monitor->peers[rank].latest;
        if (monitor->peers[rank].missed_beats > MISSED_BEATS_WHEN_STOPPING && stop_cause() && !monitor->loss.message[0])
            return fail(err, "interrupted");
        if (!latest->leaving || latest->collectives > monitor->own.collectives)
            continue;
        heartbeat_peer_error(monitor, rank,
                             latest->failed ? &latest->error : &(Error){ERROR_FAILED, "has finished early"}, err);
        return false;
    }
    return (!monitor->loss.message[0] && !monitor->abandoned) || fail(err, "the others cannot go on without it");
}

/* A collective usually completes at once. When it does not, a rank is still computing, perhaps on this very core. */
static void back_off(double waited)
{
    if (waited < 2e-3)
        sched_yield();
    else
        usleep((useconds_t)(1e6 * fmin(waited / 50, 2e-3)));
}

bool heartbeat_run(HeartbeatMonitor *monitor, const Collective *collective, Error *err)
{
    Transport *transport = monitor->transport;
    const double started = clock_seconds();
    pthread_mutex_lock(&monitor->lock);
    bool ok = can_complete(monitor, err);
    if (ok)
        transport->start(transport, collective);
    while (ok && !transport->is_done(transport, collective)) {
        pthread_mutex_unlock(&monitor->lock);
        back_off(clock_seconds() - started);
        pthread_mutex_lock(&monitor->lock);
        ok = can_complete(monitor, err);
    }
    monitor->own.collectives += ok;
    monitor->abandoned |= !ok;
    pthread_mutex_unlock(&monitor->lock);
    return ok;
}

bool heartbeat_is_broken(HeartbeatMonitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    const bool broken = is_broken(monitor);
    pthread_mutex_unlock(&monitor->lock);
    return broken;
}

void heartbeat_set_watchdog(HeartbeatMonitor *monitor, bool armed)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->armed = armed;
    pthread_mutex_unlock(&monitor->lock);
}

static void prefix_loss(const HeartbeatMonitor *monitor, Error *err)
{
    error_prefix(err, "%s", monitor->loss.message);
    err->kind = ERROR_FAILED;
}

bool heartbeat_leave(HeartbeatMonitor *monitor, bool ok, Error *err)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->own.leaving = true;
    monitor->own.failed = !ok;
    if (!ok)
        monitor->own.error = *err;
    if (!ok && monitor->loss.message[0])
        prefix_loss(monitor, &monitor->own.error);
    pthread_mutex_unlock(&monitor->lock);
    pthread_join(monitor->thread, NULL);
    /* By now every rank is accounted for, also one whose loss a GPU noticed first. */
    if (!ok && monitor->loss.message[0])
        prefix_loss(monitor, err);

    /* A rank with a failure to report does so without waiting: mpirun may be about to kill it. */
    const bool reports = !ok && !monitor->peers[0].latest.leaving;
    monitor->orderly = !reports && !monitor->loss.message[0];
    return !reports;
}
