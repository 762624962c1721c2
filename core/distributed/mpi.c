/* libferry_mpi.so: the transport between processes that mpirun has started. It links to nothing else of ferry. */
#include "core/distributed/transport.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

/* MPI works on copies of the data, since it may continue a collective that the caller has abandoned. */
static struct {
    Transport transport;
    MPI_Request collective, sends[MAX_RANKS];
    float sent[MAX_COLLECTIVE_BYTES / sizeof(float)], received[MAX_COLLECTIVE_BYTES / sizeof(float)];
    Heartbeat send_buffers[MAX_RANKS];
} mpi;

static bool check(int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    if (code != MPI_SUCCESS && !mpi.transport.failure[0]) {
        MPI_Error_string(code, text, &length);
        snprintf(mpi.transport.failure, sizeof mpi.transport.failure, "MPI has failed (%.200s)", text);
    }
    return code == MPI_SUCCESS;
}

static bool has_completed(MPI_Request *request)
{
    int completed = 0;
    return !mpi.transport.failure[0] && check(MPI_Test(request, &completed, MPI_STATUS_IGNORE)) && completed;
}

static void start(Transport *transport, const Collective *c)
{
    const int bytes = (int)c->bytes;
    if (c->operation == GATHER) {
        memcpy(mpi.sent, (const char *)c->data + transport->rank * c->bytes, c->bytes);
        check(
            MPI_Iallgather(mpi.sent, bytes, MPI_BYTE, mpi.received, bytes, MPI_BYTE, MPI_COMM_WORLD, &mpi.collective));
    } else if (c->operation == BROADCAST) {
        if (transport->rank == 0)
            memcpy(mpi.received, c->data, c->bytes);
        check(MPI_Ibcast(mpi.received, bytes, MPI_BYTE, 0, MPI_COMM_WORLD, &mpi.collective));
    } else {
        memcpy(mpi.sent, c->data, c->bytes);
        check(MPI_Iallreduce(mpi.sent, mpi.received, bytes / (int)sizeof(float), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD,
                             &mpi.collective));
    }
}

static bool is_done(Transport *transport, const Collective *c)
{
    if (!has_completed(&mpi.collective))
        return false;
    memcpy(c->data, mpi.received, c->bytes * (c->operation == GATHER ? transport->size : 1));
    return true;
}

static bool send_heartbeat(Transport *transport, int rank, const Heartbeat *heartbeat)
{
    (void)transport;
    if (!has_completed(&mpi.sends[rank]))
        return false;
    mpi.send_buffers[rank] = *heartbeat;
    return check(
        MPI_Isend(&mpi.send_buffers[rank], sizeof *heartbeat, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &mpi.sends[rank]));
}

static bool receive_heartbeat(Transport *transport, int rank, Heartbeat *heartbeat)
{
    int arrived = 0;
    /* A probe that finds nothing still makes progress on incoming messages, which the second one then finds. */
    for (int probes = 0; probes < 2 && !arrived && !transport->failure[0]; probes++)
        check(MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE));
    return arrived &&
           check(MPI_Recv(heartbeat, sizeof *heartbeat, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

/* mpirun ends the whole job when one process exits without finalising. */
static void close_transport(Transport *transport, bool orderly)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): the requests are those of `send_heartbeat`, or null */
    if (orderly && check(MPI_Waitall(transport->size, mpi.sends, MPI_STATUSES_IGNORE)))
        MPI_Finalize();
}

static Transport *join(void)
{
    Transport *transport = &mpi.transport;
    *transport = (Transport){0, 1, "", start, is_done, send_heartbeat, receive_heartbeat, NULL, close_transport};
    for (int rank = 0; rank < MAX_RANKS; rank++)
        mpi.sends[rank] = MPI_REQUEST_NULL;
    int threading = MPI_THREAD_SINGLE;
    if (!check(MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading)) ||
        !check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)) ||
        !check(MPI_Comm_rank(MPI_COMM_WORLD, &transport->rank)) ||
        !check(MPI_Comm_size(MPI_COMM_WORLD, &transport->size)))
        return transport;
    if (threading < MPI_THREAD_SERIALIZED)
        snprintf(transport->failure, sizeof transport->failure,
                 "this MPI was built without threads; use the distribution's");
    if (transport->size > MAX_RANKS)
        snprintf(transport->failure, sizeof transport->failure, "mpirun started %d ranks, and ferry takes at most %d",
                 transport->size, MAX_RANKS);
    return transport;
}

__attribute__((visibility("default"))) const MpiModule ferry_mpi_module = {sizeof(Heartbeat), join};
