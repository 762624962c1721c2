/* The link between processes that one of them has forked: memory that they share. */
#include "core/distributed/transport.h"

#include "core/base/memory.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Mailbox {
    atomic_bool full;
    Heartbeat heartbeat;
} Mailbox;

/* What one rank writes. A rank can be one collective ahead of another and no more, so two trays are enough. */
typedef struct Desk {
    _Atomic int64_t started;
    float trays[2][PIECE_BYTES / sizeof(float)];
    Mailbox mail[MAX_RANKS];
} Desk;

typedef struct Forked {
    Transport transport;
    Desk *desks;
    pid_t children[MAX_RANKS]; /* at rank 0, those not yet waited for */
} Forked;

static void start(Transport *transport, const Collective *c)
{
    Desk *own = &((Forked *)transport)->desks[transport->rank];
    const char *part = (const char *)c->data + (c->operation == GATHER ? transport->rank * c->bytes : 0);
    if (c->operation != BROADCAST || transport->rank == 0)
        memcpy(own->trays[(own->started + 1) % 2], part, c->bytes);
    own->started++;
}

static bool is_done(Transport *transport, const Collective *c)
{
    const Desk *desks = ((Forked *)transport)->desks;
    const int64_t number = desks[transport->rank].started;
    for (int rank = 0; rank < transport->size; rank++)
        if (desks[rank].started < number)
            return false;
    memcpy(c->data, desks[0].trays[number % 2], c->bytes);
    for (int rank = 1; rank < transport->size; rank++) {
        const float *tray = desks[rank].trays[number % 2];
        if (c->operation == GATHER)
            memcpy((char *)c->data + rank * c->bytes, tray, c->bytes);
        for (size_t i = 0; c->operation == SUM && i < c->bytes / sizeof(float); i++)
            ((float *)c->data)[i] += tray[i];
    }
    return true;
}

static bool tell(Transport *transport, int rank, const Heartbeat *heartbeat)
{
    Mailbox *box = &((Forked *)transport)->desks[transport->rank].mail[rank];
    if (box->full)
        return false;
    box->heartbeat = *heartbeat;
    box->full = true;
    return true;
}

static bool hear(Transport *transport, int rank, Heartbeat *heartbeat)
{
    Mailbox *box = &((Forked *)transport)->desks[rank].mail[transport->rank];
    if (!box->full)
        return false;
    *heartbeat = box->heartbeat;
    box->full = false;
    return true;
}

static bool has_ended(Transport *transport, int rank, int *status)
{
    pid_t *child = &((Forked *)transport)->children[rank];
    if (!*child || waitpid(*child, status, WNOHANG) != *child)
        return false;
    *child = 0;
    return true;
}

static void close_transport(Transport *transport, bool orderly)
{
    Forked *forked = (Forked *)transport;
    for (const pid_t *child = forked->children; child < forked->children + transport->size; child++) {
        if (*child && !orderly)
            kill(*child, SIGKILL);
        if (*child)
            waitpid(*child, NULL, 0);
    }
    munmap(forked->desks, transport->size * sizeof(Desk));
    free(forked);
}

static Transport *become_child(Forked *forked, int rank, pid_t parent, Error *err)
{
    forked->transport.rank = rank;
    memset(forked->children, 0, sizeof forked->children);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        return &forked->transport;
    error_set(err, ERROR_FAILED, "rank 0 ended while rank %d was starting", rank);
    close_transport(&forked->transport, false);
    return NULL;
}

Transport *transport_fork(int size, Error *err)
{
    REQUIRE(size <= MAX_RANKS);
    Desk *desks = mmap(NULL, size * sizeof(Desk), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (desks == MAP_FAILED) {
        error_set_errno(err, "cannot share memory between %d processes", size);
        return NULL;
    }
    Forked *forked = mem_alloc(1, sizeof *forked);
    *forked = (Forked){{0, size, "", start, is_done, tell, hear, has_ended, close_transport}, desks};
    const pid_t parent = getpid();
    fflush(NULL);
    for (int rank = 1; rank < size; rank++) {
        const pid_t child = fork();
        if (child < 0) {
            error_set_errno(err, "cannot start a process for rank %d", rank);
            close_transport(&forked->transport, false);
            return NULL;
        }
        if (child == 0)
            return become_child(forked, rank, parent, err);
        forked->children[rank] = child;
    }
    return &forked->transport;
}
