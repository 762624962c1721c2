/* What carries bytes between the ranks of a team: shared memory between forked processes, or MPI. No call blocks, so
 * that every wait can be given up. A link is for one thread at a time. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { MAX_RANKS = 256, PIECE_BYTES = 1 << 21 };

typedef enum Operation {
    GATHER,    /* `data` has `bytes` for each rank, of which this rank fills in its own; at most PIECE_BYTES in all */
    BROADCAST, /* from rank 0 */
    SUM,       /* of floats, with the same bits for every rank */
} Operation;

typedef struct Collective {
    Operation operation;
    void *data;
    size_t bytes; /* at most PIECE_BYTES */
} Collective;

/* What each rank keeps telling each of the others, whatever else it is busy with. */
typedef struct Heartbeat {
    int stop_cause, stop_signal;
    double seconds_left; /* to its deadline */
    int saves_wanted;    /* so far */
    int64_t collectives; /* completed */
    bool leaving;        /* this heartbeat is the last */
    bool failed;
    Error error;
} Heartbeat;

typedef struct Transport Transport;

struct Transport {
    int rank, size;
    char failure[256]; /* empty while the link works */

    /* One collective at a time. Only these two calls touch its data. */
    void (*start)(Transport *, const Collective *);
    bool (*is_done)(Transport *, const Collective *);

    bool (*tell)(Transport *, int rank, const Heartbeat *); /* false while the heartbeat before is still on its way */
    bool (*hear)(Transport *, int rank, Heartbeat *);
    /* Optional: whether that rank's process has ended, and with what wait status. */
    bool (*has_ended)(Transport *, int rank, int *status);

    /* Unless it is `orderly`, which takes every rank, this waits for nobody. */
    void (*close)(Transport *, bool orderly);
};

/* Returns in `size` processes, of which the caller's is rank 0. The others do not outlive it. */
Transport *transport_fork(int size, Error *err);

/* What libferry_mpi.so exports under this name. Where the link has a failure, it is only to be closed. */
#define MPI_MODULE_SYMBOL "ferry_mpi_module"
typedef struct MpiModule {
    size_t heartbeat_size; /* where it was built */
    Transport *(*join)(void);
} MpiModule;
