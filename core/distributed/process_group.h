/* Processes that train one model together: one for each GPU, or for each share of a host's cores. They are its ranks.
 *
 * Every rank makes the same calls in the same order. Such a call waits for as long as the others are alive, and fails
 * with the cause when one is lost or has left. A request to stop or to save reaches all ranks from any of them.
 * NULL is a team too: that of a process on its own. */
#pragma once

#include "core/base/bytes.h"

typedef struct ProcessGroup ProcessGroup;

/* Returns in `size` processes, the caller's being rank 0. No thread may have been started, nor CUDA. A rank counts as
 * lost after `patience` seconds of silence. */
ProcessGroup *distributed_fork(int size, double patience, Error *err);
/* Whether mpirun, or the like, started this process; and joining the others that it started. */
bool distributed_was_launched(void);
ProcessGroup *distributed_join(double patience, Error *err);
/* Waits for the others to leave too, and gives what this process should report: rank 0 speaks for all, unless it is
 * lost. A forked rank exits here. */
bool distributed_leave(ProcessGroup *world, bool ok, Error *err);

/* Where a rank stands. */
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
/* Every rank's few `bytes`, in order, to be freed. */
void *distributed_gather(ProcessGroup *world, const void *own, size_t bytes, Error *err);
/* From rank 0. */
bool distributed_broadcast(ProcessGroup *world, void *data, size_t bytes, Error *err);
bool distributed_broadcast_buffer(ProcessGroup *world, Buffer *buffer, Error *err);
/* In place, in host memory, with the same bits for every rank. */
bool distributed_sum(ProcessGroup *world, float *values, size_t count, Error *err);

/* For waits that are not the team's own, such as a GPU's. Whether some rank is lost or has failed. */
bool distributed_is_broken(ProcessGroup *world);
/* While guarded, a process that stays in a broken team for `patience` seconds is ended, with a message. */
void distributed_guard(ProcessGroup *world, bool guarded);
