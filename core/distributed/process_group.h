/* The process group of data-parallel training, and its collectives in host memory. Each process, or rank, has one GPU
 * or a share of a host's cores.
 *
 * Every rank calls the same collectives in the same order. A collective waits for as long as the other ranks are alive,
 * and fails with the cause when one is lost or has left. A request to stop or to save reaches all ranks from any of
 * them. NULL is a valid group, of this process alone. */
#pragma once

#include "core/base/bytes.h"

typedef struct ProcessGroup ProcessGroup;

typedef struct ProcessGroupConfig {
    double timeout; /* seconds without a heartbeat, after which a rank counts as lost */
    /* For distributed_set_watchdog. It is called on another thread, and must end the process. */
    void (*on_hang)(const Error *cause);
} ProcessGroupConfig;

/* Returns in `size` processes, of which the caller's is rank 0; on failure, in some of them. The caller must end the
 * forked ones. No thread may have been started, nor CUDA. */
ProcessGroup *distributed_fork(int size, ProcessGroupConfig config, Error *err);
/* Whether mpirun, or a launcher like it, started this process. */
bool distributed_was_launched(void);
/* Joins the other processes that the launcher started. */
ProcessGroup *distributed_join(ProcessGroupConfig config, Error *err);
/* Waits for the other ranks to leave too, and returns the outcome that this process should report. Rank 0 reports
 * every failure, unless it is itself lost. */
bool distributed_leave(ProcessGroup *world, bool ok, Error *err);
/* Frees the group, after distributed_leave. Heartbeats have ended, so this can hang if a host vanishes just then. */
void distributed_close(ProcessGroup *world);

typedef struct RankInfo {
    int rank, ranks, hosts;
    int local_rank, local_ranks; /* on its host */
    int core_sharers;            /* the ranks that may run on its cores, itself included */
} RankInfo;

RankInfo distributed_rank(const ProcessGroup *world);

static inline bool distributed_is_root(const ProcessGroup *world)
{
    return distributed_rank(world).rank == 0;
}

/* True if every rank is `ok`. Otherwise a rank keeps its own error, or gets that of the first one that failed. */
bool distributed_agree(ProcessGroup *world, bool ok, Error *err);
/* All-gather of a few `bytes` from each rank, in rank order. The caller frees the result. */
void *distributed_gather(ProcessGroup *world, const void *own, size_t bytes, Error *err);
/* From rank 0. */
bool distributed_broadcast(ProcessGroup *world, void *data, size_t bytes, Error *err);
bool distributed_broadcast_buffer(ProcessGroup *world, Buffer *buffer, Error *err);
/* All-reduce, in place. Every rank gets the same bits. */
bool distributed_sum(ProcessGroup *world, float *values, size_t count, Error *err);

/* Whether some rank is lost or has failed. For waits outside these collectives, such as NCCL's. */
bool distributed_is_broken(ProcessGroup *world);
/* Arm it around calls that cannot be cancelled. If the group stays broken for the timeout meanwhile, on_hang runs. */
void distributed_set_watchdog(ProcessGroup *world, bool armed);
