#include "core/distributed/process_group.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/module.h"
#include "core/base/stop.h"
#include "core/distributed/heartbeat.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct Team {
    Watch *watch;
    Seat seat;
    bool forked;
};

typedef struct Member {
    char host[72];
    cpu_set_t cores;
} Member;

static bool share_cores(const Member *a, const Member *b)
{
    cpu_set_t common;
    CPU_AND(&common, &a->cores, &b->cores);
    return CPU_COUNT(&common) > 0;
}

static int first_on_host(const Member *members, const char *host)
{
    int rank = 0;
    while (strcmp(members[rank].host, host) != 0)
        rank++;
    return rank;
}

static bool take_census(Team *team, Error *err)
{
    Member own = {0};
    gethostname(own.host, sizeof own.host - 1);
    sched_getaffinity(0, sizeof own.cores, &own.cores);
    Member *members = team_gather(team, &own, sizeof own, err);
    Seat *seat = &team->seat;
    if (!members)
        return false;
    for (int rank = 0; rank < seat->ranks; rank++) {
        const Member *member = &members[rank];
        const bool local = strcmp(member->host, own.host) == 0;
        seat->hosts += first_on_host(members, member->host) == rank;
        seat->local_rank += local && rank < seat->rank;
        seat->local_ranks += local;
        seat->core_sharers += rank == seat->rank || (local && share_cores(member, &own));
        char name[RANK_NAME_SIZE];
        snprintf(name, sizeof name, "rank %d on %s", rank, member->host);
        watch_name(team->watch, rank, name);
    }
    free(members);
    return true;
}

static Team *assemble(Link *link, bool forked, double patience, Error *err)
{
    const Seat seat = {link->rank, link->size};
    log_set_rank(seat.rank);
    if (seat.rank != 0)
        log_set_listener(NULL); /* a log file that was open at the fork stays rank 0's */
    Watch *watch = watch_start(link, patience, err);
    if (!watch && forked && seat.rank != 0)
        _exit(ERROR_FAILED);
    if (!watch)
        return NULL;
    Team *team = mem_alloc(1, sizeof *team);
    *team = (Team){watch, seat, forked};
    if (take_census(team, err))
        return team;
    team_leave(team, false, err);
    return NULL;
}

Team *team_fork(int size, double patience, Error *err)
{
    if (size > MAX_RANKS) {
        error_set(err, ERROR_USAGE, "%d ranks are too many; ferry takes at most %d", size, MAX_RANKS);
        return NULL;
    }
    Link *link = link_fork(size, err);
    return link ? assemble(link, true, patience, err) : NULL;
}

static bool is_foreign_launch(void)
{
    const char *size = getenv("PMI_SIZE");
    return size && strcmp(size, "1") != 0 && !getenv("OMPI_COMM_WORLD_SIZE") && !getenv("PMIX_RANK");
}

bool team_was_launched(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || is_foreign_launch();
}

/* Unasked, mpirun ties each of up to two ranks to a single core, as suits programs without threads. */
static void undo_default_binding(void)
{
    static const char *const wishes[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                         "OMPI_MCA_rmaps_base_mapping_policy",
                                         "OMPI_MCA_hwloc_base_cpu_set",
                                         "OMPI_MCA_hwloc_base_cpu_list",
                                         "OMPI_MCA_orte_rankfile",
                                         "OMPI_MCA_rmaps_base_cpus_per_rank"};
    bool by_default = getenv("OMPI_MCA_orte_bound_at_launch") != NULL;
    for (size_t i = 0; i < COUNT_OF(wishes); i++)
        by_default &= !getenv(wishes[i]);
    cpu_set_t cores;
    if (by_default && sched_getaffinity(getppid(), sizeof cores, &cores) == 0)
        sched_setaffinity(0, sizeof cores, &cores);
}

Team *team_join(double patience, Error *err)
{
    if (is_foreign_launch()) {
        error_set(err, ERROR_USAGE, "these processes were not started by Open MPI; use its mpirun, or srun --mpi=pmix");
        return NULL;
    }
    const MpiModule *module = module_load("mpi", MPI_MODULE_SYMBOL, "Open MPI with its headers (libopenmpi-dev)", err);
    if (!module)
        return NULL;
    if (module->pulse_size != sizeof(Pulse)) {
        error_set(err, ERROR_FAILED, "libferry_mpi.so is of another version of ferry; build or install ferry again");
        return NULL;
    }
    undo_default_binding();
    return assemble(module->join(), false, patience, err);
}

bool team_leave(Team *team, bool ok, Error *err)
{
    if (!team)
        return ok;
    const bool exits = team->forked && team->seat.rank != 0;
    ok = watch_leave(team->watch, ok, err);
    free(team);
    if (exits)
        _exit(ok ? 0 : (int)err->kind);
    return ok;
}

Seat team_seat(const Team *team)
{
    return team ? team->seat : (Seat){.ranks = 1, .hosts = 1, .local_ranks = 1, .core_sharers = 1};
}

void *team_gather(Team *team, const void *own, size_t bytes, Error *err)
{
    const Seat seat = team_seat(team);
    REQUIRE(bytes <= PIECE_BYTES / MAX_RANKS);
    char *all = mem_alloc(seat.ranks, bytes);
    memcpy(all + seat.rank * bytes, own, bytes);
    if (!team || watch_run(team->watch, &(Collective){GATHER, all, bytes}, err))
        return all;
    free(all);
    return NULL;
}

bool team_agree(Team *team, bool ok, Error *err)
{
    if (!team)
        return ok;
    /* The stop goes along, since the pulse that tells of it may come later than this. */
    struct Vote {
        int failed, stop_cause, stop_signal;
        Error error;
    } own = {!ok, (int)stop_cause(), stop_signal(), ok ? (Error){0} : *err};
    struct Vote *votes = team_gather(team, &own, sizeof own, ok ? err : &(Error){0});
    if (!votes)
        return false;
    for (int rank = 0; rank < team->seat.ranks; rank++) {
        if (votes[rank].stop_cause != STOP_NONE && votes[rank].stop_cause != STOP_LOST_RANK)
            stop_request(votes[rank].stop_cause, votes[rank].stop_signal);
        if (ok && votes[rank].failed)
            watch_quote(team->watch, rank, &votes[rank].error, err);
        ok &= !votes[rank].failed;
    }
    free(votes);
    return ok;
}

static bool run_in_pieces(Team *team, Operation operation, void *data, size_t bytes, Error *err)
{
    bool ok = true;
    for (size_t done = 0; team && done < bytes && ok; done += PIECE_BYTES)
        ok = watch_run(team->watch, &(Collective){operation, (char *)data + done, MIN(bytes - done, PIECE_BYTES)}, err);
    return ok;
}

bool team_broadcast(Team *team, void *data, size_t bytes, Error *err)
{
    return run_in_pieces(team, BROADCAST, data, bytes, err);
}

bool team_broadcast_buffer(Team *team, Buffer *buffer, Error *err)
{
    size_t size = buffer->size;
    if (!team_broadcast(team, &size, sizeof size, err))
        return false;
    if (!team_leads(team)) {
        buffer_truncate(buffer, 0);
        buffer_extend(buffer, size);
    }
    return team_broadcast(team, buffer->data, size, err);
}

bool team_sum(Team *team, float *values, size_t count, Error *err)
{
    return run_in_pieces(team, SUM, values, count * sizeof *values, err);
}

bool team_is_broken(Team *team)
{
    return team && watch_is_broken(team->watch);
}

void team_guard(Team *team, bool guarded)
{
    if (team)
        watch_guard(team->watch, guarded);
}
