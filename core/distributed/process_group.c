#include "core/distributed/process_group.h"

#include "core/base/memory.h"
#include "core/base/module.h"
#include "core/base/stop.h"
#include "core/distributed/heartbeat.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct ProcessGroup {
    HeartbeatMonitor *monitor;
    RankInfo rank_info;
};

typedef struct RankHost {
    char host[72];
    cpu_set_t cores;
} RankHost;

static bool share_cores(const RankHost *a, const RankHost *b)
{
    cpu_set_t common;
    CPU_AND(&common, &a->cores, &b->cores);
    return CPU_COUNT(&common) > 0;
}

static int first_on_host(const RankHost *all, const char *host)
{
    int rank = 0;
    while (strcmp(all[rank].host, host) != 0)
        rank++;
    return rank;
}

static bool discover_hosts(ProcessGroup *world, Error *err)
{
    RankHost own = {0};
    gethostname(own.host, sizeof own.host - 1);
    sched_getaffinity(0, sizeof own.cores, &own.cores);
    AUTO_FREE RankHost *all = distributed_gather(world, &own, sizeof own, err);
    RankInfo *rank_info = &world->rank_info;
    if (!all)
        return false;
    for (int rank = 0; rank < rank_info->ranks; rank++) {
        const RankHost *other = &all[rank];
        const bool local = strcmp(other->host, own.host) == 0;
        rank_info->hosts += first_on_host(all, other->host) == rank;
        rank_info->local_rank += local && rank < rank_info->rank;
        rank_info->local_ranks += local;
        rank_info->core_sharers += rank == rank_info->rank || (local && share_cores(other, &own));
        char name[RANK_NAME_SIZE];
        snprintf(name, sizeof name, "rank %d on %s", rank, other->host);
        heartbeat_set_name(world->monitor, rank, name);
    }
    return true;
}

static ProcessGroup *group_create(Transport *transport, ProcessGroupConfig config, Error *err)
{
    const RankInfo rank_info = {transport->rank, transport->size};
    HeartbeatMonitor *monitor = heartbeat_start(transport, config.timeout, config.on_hang, err);
    if (!monitor)
        return NULL;
    ProcessGroup *world = mem_alloc(1, sizeof *world);
    *world = (ProcessGroup){monitor, rank_info};
    if (discover_hosts(world, err))
        return world;
    distributed_leave(world, false, err);
    distributed_close(world);
    return NULL;
}

ProcessGroup *distributed_fork(int size, ProcessGroupConfig config, Error *err)
{
    if (size > MAX_RANKS) {
        error_set(err, ERROR_USAGE, "%d ranks are too many; ferry takes at most %d", size, MAX_RANKS);
        return NULL;
    }
    Transport *transport = transport_fork(size, err);
    return transport ? group_create(transport, config, err) : NULL;
}

static bool is_foreign_launch(void)
{
    const char *size = getenv("PMI_SIZE");
    return size && strcmp(size, "1") != 0 && !getenv("OMPI_COMM_WORLD_SIZE") && !getenv("PMIX_RANK");
}

bool distributed_was_launched(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || is_foreign_launch();
}

/* By default mpirun binds each of up to two ranks to a single core, which suits only programs without threads. */
static void undo_default_binding(void)
{
    static const char *const binding_options[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                                  "OMPI_MCA_rmaps_base_mapping_policy",
                                                  "OMPI_MCA_hwloc_base_cpu_set",
                                                  "OMPI_MCA_hwloc_base_cpu_list",
                                                  "OMPI_MCA_orte_rankfile",
                                                  "OMPI_MCA_rmaps_base_cpus_per_rank"};
    bool by_default = getenv("OMPI_MCA_orte_bound_at_launch") != NULL;
    for (size_t i = 0; i < COUNT_OF(binding_options); i++)
        by_default &= !getenv(binding_options[i]);
    cpu_set_t cores;
    if (by_default && sched_getaffinity(getppid(), sizeof cores, &cores) == 0)
        sched_setaffinity(0, sizeof cores, &cores);
}

ProcessGroup *distributed_join(ProcessGroupConfig config, Error *err)
{
    if (is_foreign_launch()) {
        error_set(err, ERROR_USAGE, "these processes were not started by Open MPI; use its mpirun, or srun --mpi=pmix");
        return NULL;
    }
    const MpiModule *module = module_load("mpi", MPI_MODULE_SYMBOL, "Open MPI with its headers (libopenmpi-dev)", err);
    if (!module)
        return NULL;
    if (module->heartbeat_size != sizeof(Heartbeat)) {
        error_set(err, ERROR_FAILED, "libferry_mpi.so is of another version of ferry; build or install ferry again");
        return NULL;
    }
    undo_default_binding();
    return group_create(module->join(), config, err);
}

bool distributed_leave(ProcessGroup *world, bool ok, Error *err)
{
    return world ? heartbeat_leave(world->monitor, ok, err) : ok;
}

void distributed_close(ProcessGroup *world)
{
    if (world)
        heartbeat_close(world->monitor);
    free(world);
}

RankInfo distributed_rank(const ProcessGroup *world)
{
    return world ? world->rank_info : (RankInfo){.ranks = 1, .hosts = 1, .local_ranks = 1, .core_sharers = 1};
}

void *distributed_gather(ProcessGroup *world, const void *own, size_t bytes, Error *err)
{
    const RankInfo rank_info = distributed_rank(world);
    REQUIRE(bytes <= MAX_COLLECTIVE_BYTES / MAX_RANKS);
    char *all = mem_alloc(rank_info.ranks, bytes);
    memcpy(all + rank_info.rank * bytes, own, bytes);
    if (!world || heartbeat_run(world->monitor, &(Collective){GATHER, all, bytes}, err))
        return all;
    free(all);
    return NULL;
}

bool distributed_agree(ProcessGroup *world, bool ok, Error *err)
{
    if (!world)
        return ok;
    /* The stop request is included, since the heartbeat that carries it may arrive later than this. */
    struct Vote {
        int failed, stop_cause, stop_signal;
        Error error;
    } own = {!ok, (int)stop_cause(), stop_signal(), ok ? (Error){0} : *err};
    AUTO_FREE struct Vote *votes = distributed_gather(world, &own, sizeof own, ok ? err : &(Error){0});
    if (!votes)
        return false;
    for (int rank = 0; rank < world->rank_info.ranks; rank++) {
        if (votes[rank].stop_cause != STOP_NONE && votes[rank].stop_cause != STOP_LOST_RANK)
            stop_request(votes[rank].stop_cause, votes[rank].stop_signal);
        if (ok && votes[rank].failed)
            heartbeat_peer_error(world->monitor, rank, &votes[rank].error, err);
        ok &= !votes[rank].failed;
    }
    return ok;
}

static bool run_in_chunks(ProcessGroup *world, Operation operation, void *data, size_t bytes, Error *err)
{
    bool ok = true;
    for (size_t done = 0; world && done < bytes && ok; done += MAX_COLLECTIVE_BYTES)
        ok = heartbeat_run(world->monitor,
                           &(Collective){operation, (char *)data + done, MIN(bytes - done, MAX_COLLECTIVE_BYTES)}, err);
    return ok;
}

bool distributed_broadcast(ProcessGroup *world, void *data, size_t bytes, Error *err)
{
    return run_in_chunks(world, BROADCAST, data, bytes, err);
}

bool distributed_broadcast_buffer(ProcessGroup *world, Buffer *buffer, Error *err)
{
    size_t size = buffer->size;
    if (!distributed_broadcast(world, &size, sizeof size, err))
        return false;
    if (!distributed_is_root(world)) {
        buffer_truncate(buffer, 0);
        buffer_extend(buffer, size);
    }
    return distributed_broadcast(world, buffer->data, size, err);
}

bool distributed_sum(ProcessGroup *world, float *values, size_t count, Error *err)
{
    return run_in_chunks(world, SUM, values, count * sizeof *values, err);
}

bool distributed_is_broken(ProcessGroup *world)
{
    return world && heartbeat_is_broken(world->monitor);
}

void distributed_set_watchdog(ProcessGroup *world, bool armed)
{
    if (world)
        heartbeat_set_watchdog(world->monitor, armed);
}
