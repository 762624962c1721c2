/* Processes that train one model together: one for each card, or for each share of a host's cores. They are its ranks.
 *
 * Every rank makes the same calls in the same order. Such a call waits for as long as the others are alive, and fails
 * with the cause when one is lost or has left. A request to stop or to save reaches all ranks from any of them.
 * NULL is a team too: that of a process on its own. */
#pragma once

#include "core/base/bytes.h"

typedef struct Team Team;

/* Returns in `size` processes, the caller's being rank 0. No thread may have been started, nor CUDA. A rank counts as
 * lost after `patience` seconds of silence. */
Team *team_fork(int size, double patience, Error *err);
/* Whether mpirun, or the like, started this process; and joining the others that it started. */
bool team_was_launched(void);
Team *team_join(double patience, Error *err);
/* Waits for the others to leave too, and gives what this process should report: rank 0 speaks for all, unless it is
 * lost. A forked rank exits here. */
bool team_leave(Team *team, bool ok, Error *err);

/* Where a rank stands. */
typedef struct Seat {
    int rank, ranks, hosts;
    int local_rank, local_ranks; /* on its host */
    int core_sharers;            /* the ranks that may run on its cores, itself included */
} Seat;

Seat team_seat(const Team *team);

static inline bool team_leads(const Team *team)
{
    return team_seat(team).rank == 0;
}

/* True if every rank is `ok`. Otherwise a rank keeps its own error, or gets that of the first one that failed. */
bool team_agree(Team *team, bool ok, Error *err);
/* Every rank's few `bytes`, in order, to be freed. */
void *team_gather(Team *team, const void *own, size_t bytes, Error *err);
/* From rank 0. */
bool team_broadcast(Team *team, void *data, size_t bytes, Error *err);
bool team_broadcast_buffer(Team *team, Buffer *buffer, Error *err);
/* In place, in host memory, with the same bits for every rank. */
bool team_sum(Team *team, float *values, size_t count, Error *err);

/* For waits that are not the team's own, such as a card's. Whether some rank is lost or has failed. */
bool team_is_broken(Team *team);
/* While guarded, a process that stays in a broken team for `patience` seconds is ended, with a message. */
void team_guard(Team *team, bool guarded);
