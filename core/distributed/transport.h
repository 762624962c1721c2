/* A transport carries collectives and heartbeats between ranks: through shared memory between forked processes, or
 * through MPI. No call blocks, so every wait can be abandoned. One thread at a time. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { MAX_RANKS = 256, MAX_COLLECTIVE_BYTES = 1 << 21 };

typedef enum Operation {
    GATHER,    /* `data` has `bytes` for each rank, of which this rank fills in its own */
    BROADCAST, /* from rank 0 */
    SUM,       /* of floats, with the same bits for every rank */
} Operation;

typedef struct Collective {
    Operation operation;
    void *data;
    size_t bytes; /* at most MAX_COLLECTIVE_BYTES, for GATHER over all ranks together */
} Collective;

/* The status that each rank regularly sends to every other, whatever else it is doing. */
typedef struct Heartbeat {
    int stop_cause, stop_signal;
    double seconds_left; /* to its deadline */
    int save_requests;   /* so far */
    int64_t collectives; /* completed */
    bool leaving;        /* this heartbeat is the last */
    bool failed;
    Error error;
} Heartbeat;

typedef struct Transport Transport;

struct Transport {
    int rank, size;
    char failure[256]; /* empty while the transport works */

    /* One collective at a time. Only these two calls touch its data. */
    void (*start)(Transport *, const Collective *);
    bool (*is_done)(Transport *, const Collective *);

    bool (*send_heartbeat)(Transport *, int rank, const Heartbeat *); /* false while the previous one is in flight */
    bool (*receive_heartbeat)(Transport *, int rank, Heartbeat *);
    /* Optional: whether that rank's process has exited, and with what wait status. */
    bool (*has_exited)(Transport *, int rank, int *status);

    /* An `orderly` close needs every rank to take part. Otherwise it waits for none. */
    void (*close)(Transport *, bool orderly);
};

/* Returns in `size` processes, of which the caller's is rank 0. The others are killed when it ends. */
Transport *transport_fork(int size, Error *err);

/* What libferry_mpi.so exports under this name. If the transport from `join` has a failure, it may only be closed. */
#define MPI_MODULE_SYMBOL "ferry_mpi_module"
typedef struct MpiModule {
    size_t heartbeat_size; /* sizeof(Heartbeat) in its build, to detect another version */
    Transport *(*join)(void);
} MpiModule;
