/* The transport between forked processes on one host, through shared memory. */
#include "core/distributed/transport.h"

#include "core/base/memory.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Mailbox {
    atomic_bool full;
    Heartbeat heartbeat;
} Mailbox;

/* The part of the shared memory that one rank writes. A rank is at most one collective ahead of another, so two buffers
 * are enough. */
typedef struct RankMemory {
    _Atomic int64_t started;
    float buffers[2][MAX_COLLECTIVE_BYTES / sizeof(float)];
    Mailbox mail[MAX_RANKS];
} RankMemory;

typedef struct SharedMemory {
    Transport transport;
    RankMemory *memory;
    pid_t children[MAX_RANKS]; /* at rank 0, those not yet waited for */
} SharedMemory;

static void start(Transport *transport, const Collective *c)
{
    RankMemory *own = &((SharedMemory *)transport)->memory[transport->rank];
    const char *part = (const char *)c->data + (c->operation == GATHER ? transport->rank * c->bytes : 0);
    if (c->operation != BROADCAST || transport->rank == 0)
        memcpy(own->buffers[(own->started + 1) % 2], part, c->bytes);
    own->started++;
}

static bool is_done(Transport *transport, const Collective *c)
{
    const RankMemory *memory = ((SharedMemory *)transport)->memory;
    const int64_t number = memory[transport->rank].started;
    for (int rank = 0; rank < transport->size; rank++)
        if (memory[rank].started < number)
            return false;
    memcpy(c->data, memory[0].buffers[number % 2], c->bytes);
    for (int rank = 1; rank < transport->size; rank++) {
        const float *buffer = memory[rank].buffers[number % 2];
        if (c->operation == GATHER)
            memcpy((char *)c->data + rank * c->bytes, buffer, c->bytes);
        for (size_t i = 0; c->operation == SUM && i < c->bytes / sizeof(float); i++)
            ((float *)c->data)[i] += buffer[i];
    }
    return true;
}

static bool send_heartbeat(Transport *transport, int rank, const Heartbeat *heartbeat)
{
    Mailbox *box = &((SharedMemory *)transport)->memory[transport->rank].mail[rank];
    if (box->full)
        return false;
    box->heartbeat = *heartbeat;
    box->full = true;
    return true;
}

static bool receive_heartbeat(Transport *transport, int rank, Heartbeat *heartbeat)
{
    Mailbox *box = &((SharedMemory *)transport)->memory[rank].mail[transport->rank];
    if (!box->full)
        return false;
    *heartbeat = box->heartbeat;
    box->full = false;
    return true;
}

static bool has_exited(Transport *transport, int rank, int *status)
{
    pid_t *child = &((SharedMemory *)transport)->children[rank];
    if (!*child || waitpid(*child, status, WNOHANG) != *child)
        return false;
    *child = 0;
    return true;
}

static void close_transport(Transport *transport, bool orderly)
{
    AUTO_FREE SharedMemory *shared = (SharedMemory *)transport;
    for (const pid_t *child = shared->children; child < shared->children + transport->size; child++) {
        if (*child && !orderly)
            kill(*child, SIGKILL);
        if (*child)
            waitpid(*child, NULL, 0);
    }
    munmap(shared->memory, transport->size * sizeof(RankMemory));
}

static Transport *become_child(SharedMemory *shared, int rank, pid_t parent, Error *err)
{
    shared->transport.rank = rank;
    memset(shared->children, 0, sizeof shared->children);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        return &shared->transport;
    error_set(err, ERROR_FAILED, "rank 0 ended while rank %d was starting", rank);
    close_transport(&shared->transport, false);
    return NULL;
}

Transport *transport_fork(int size, Error *err)
{
    REQUIRE(size <= MAX_RANKS);
    RankMemory *memory =
        mmap(NULL, size * sizeof(RankMemory), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        error_set_errno(err, "cannot share memory between %d processes", size);
        return NULL;
    }
    SharedMemory *shared = mem_alloc(1, sizeof *shared);
    *shared = (SharedMemory){
        {0, size, "", start, is_done, send_heartbeat, receive_heartbeat, has_exited, close_transport}, memory};
    const pid_t parent = getpid();
    fflush(NULL);
    for (int rank = 1; rank < size; rank++) {
        const pid_t child = fork();
        if (child < 0) {
            error_set_errno(err, "cannot start a process for rank %d", rank);
            close_transport(&shared->transport, false);
            return NULL;
        }
        if (child == 0)
            return become_child(shared, rank, parent, err);
        shared->children[rank] = child;
    }
    return &shared->transport;
}
