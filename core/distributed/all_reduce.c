/* The gradient all-reduce: in buckets through NCCL on GPUs, and through the process group on CPUs. */
#include "core/distributed/all_reduce.h"

#include "core/base/memory.h"

enum { BUCKETS = 16, ALIGNED_FLOATS = 64 };

static bool uses_nccl(const AllReduce *all_reduce)
{
    return all_reduce->world && all_reduce->device->is_gpu;
}

static bool is_broken(void *world)
{
    return distributed_is_broken(world);
}

bool all_reduce_open(AllReduce *all_reduce, ProcessGroup *world, Device *device, float *gradient, size_t count,
                     Totals *totals, Error *err)
{
    *all_reduce = (AllReduce){world, device, gradient, count, count, totals};
    if (!uses_nccl(all_reduce))
        return true;
    const RankInfo rank_info = distributed_rank(world);
    GpuGroup group = {.rank = rank_info.rank, .ranks = rank_info.ranks, .is_broken = is_broken, .context = world};
    if (!distributed_agree(world, device->kernels->prepare_group(device, &group, err), err) ||
        !distributed_broadcast(world, group.nccl_id, sizeof group.nccl_id, err))
        return false;
    distributed_set_watchdog(world, true);
    const bool joined = device->kernels->join_group(device, &group, err);
    distributed_set_watchdog(world, false);
    return joined;
}

void all_reduce_mark_ready(AllReduce *all_reduce, const float *first)
{
    const size_t bucket = ROUND_UP(DIVIDE_UP(all_reduce->count, BUCKETS), ALIGNED_FLOATS);
    while (uses_nccl(all_reduce) && all_reduce->unsent > 0) {
        const size_t start = (all_reduce->unsent - 1) / bucket * bucket;
        if (all_reduce->gradient + start < first)
            return;
        distributed_set_watchdog(all_reduce->world, true);
        all_reduce->device->kernels->start_all_reduce(all_reduce->device, all_reduce->gradient + start,
                                                      all_reduce->unsent - start);
        all_reduce->unsent = start;
    }
}

static void on_gradient_ready(void *all_reduce, const float *first)
{
    all_reduce_mark_ready(all_reduce, first);
}

GradientHook all_reduce_hook(AllReduce *all_reduce)
{
    return (GradientHook){all_reduce ? on_gradient_ready : NULL, all_reduce};
}

static bool sum_on_host(const AllReduce *all_reduce, Error *err)
{
    AUTO_FREE Totals *all = distributed_gather(all_reduce->world, all_reduce->totals, sizeof(Totals), err);
    if (!all)
        return false;
    Totals sum = {0};
    for (int rank = 0; rank < distributed_rank(all_reduce->world).ranks; rank++) {
        sum.loss += all[rank].loss;
        sum.correct += all[rank].correct;
    }
    *all_reduce->totals = sum;
    return distributed_sum(all_reduce->world, all_reduce->gradient, all_reduce->count, err);
}

bool all_reduce_finish(AllReduce *all_reduce, bool ok, Error *err)
{
    Device *device = all_reduce->device;
    if (!device->is_gpu)
        return distributed_agree(all_reduce->world, ok && device->kernels->wait(device, err), err) &&
               (!all_reduce->world || sum_on_host(all_reduce, err));
    all_reduce_mark_ready(all_reduce, all_reduce->gradient);
    all_reduce->unsent = all_reduce->count;
    ok &= device->kernels->finish_all_reduce(device, all_reduce->totals, ok ? err : &(Error){0});
    return distributed_agree(all_reduce->world, ok, err);
}

void all_reduce_end(AllReduce *all_reduce)
{
    distributed_set_watchdog(all_reduce->world, false);
}
