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
    Pulse pulse;
} Mailbox;

/* What one rank writes. A rank can be one collective ahead of another and no more, so two trays are enough. */
typedef struct Desk {
    _Atomic int64_t started;
    float trays[2][PIECE_BYTES / sizeof(float)];
    Mailbox mail[MAX_RANKS];
} Desk;

typedef struct Forked {
    Link link;
    Desk *desks;
    pid_t children[MAX_RANKS]; /* at rank 0, those not yet waited for */
} Forked;

static void start(Link *link, const Collective *c)
{
    Desk *own = &((Forked *)link)->desks[link->rank];
    const char *part = (const char *)c->data + (c->operation == GATHER ? link->rank * c->bytes : 0);
    if (c->operation != BROADCAST || link->rank == 0)
        memcpy(own->trays[(own->started + 1) % 2], part, c->bytes);
    own->started++;
}

static bool is_done(Link *link, const Collective *c)
{
    const Desk *desks = ((Forked *)link)->desks;
    const int64_t number = desks[link->rank].started;
    for (int rank = 0; rank < link->size; rank++)
        if (desks[rank].started < number)
            return false;
    memcpy(c->data, desks[0].trays[number % 2], c->bytes);
    for (int rank = 1; rank < link->size; rank++) {
        const float *tray = desks[rank].trays[number % 2];
        if (c->operation == GATHER)
            memcpy((char *)c->data + rank * c->bytes, tray, c->bytes);
        for (size_t i = 0; c->operation == SUM && i < c->bytes / sizeof(float); i++)
            ((float *)c->data)[i] += tray[i];
    }
    return true;
}

static bool tell(Link *link, int rank, const Pulse *pulse)
{
    Mailbox *box = &((Forked *)link)->desks[link->rank].mail[rank];
    if (box->full)
        return false;
    box->pulse = *pulse;
    box->full = true;
    return true;
}

static bool hear(Link *link, int rank, Pulse *pulse)
{
    Mailbox *box = &((Forked *)link)->desks[rank].mail[link->rank];
    if (!box->full)
        return false;
    *pulse = box->pulse;
    box->full = false;
    return true;
}

static bool has_ended(Link *link, int rank, int *status)
{
    pid_t *child = &((Forked *)link)->children[rank];
    if (!*child || waitpid(*child, status, WNOHANG) != *child)
        return false;
    *child = 0;
    return true;
}

static void close_link(Link *link, bool orderly)
{
    Forked *forked = (Forked *)link;
    for (const pid_t *child = forked->children; child < forked->children + link->size; child++) {
        if (*child && !orderly)
            kill(*child, SIGKILL);
        if (*child)
            waitpid(*child, NULL, 0);
    }
    munmap(forked->desks, link->size * sizeof(Desk));
    free(forked);
}

static void become_child(Forked *forked, int rank, pid_t parent)
{
    forked->link.rank = rank;
    memset(forked->children, 0, sizeof forked->children);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(ERROR_FAILED);
}

Link *link_fork(int size, Error *err)
{
    REQUIRE(size <= MAX_RANKS);
    Desk *desks = mmap(NULL, size * sizeof(Desk), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (desks == MAP_FAILED) {
        error_set_errno(err, "cannot share memory between %d processes", size);
        return NULL;
    }
    Forked *forked = mem_alloc(1, sizeof *forked);
    *forked = (Forked){{0, size, "", start, is_done, tell, hear, has_ended, close_link}, desks};
    const pid_t parent = getpid();
    fflush(NULL);
    for (int rank = 1; rank < size; rank++) {
        const pid_t child = fork();
        if (child < 0) {
            error_set_errno(err, "cannot start a process for rank %d", rank);
            close_link(&forked->link, false);
            return NULL;
        }
        if (child == 0) {
            become_child(forked, rank, parent);
            break;
        }
        forked->children[rank] = child;
    }
    return &forked->link;
}
