/* NCCL's all-reduce between processes of one host, through a shared file, under the rules of nccl.h and its manual. */
#include "tests/core/cuda/emulator/emulator.h"

#include <nccl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <fcntl.h>
#include <memory>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace emulator
{

enum { MAX_RANKS = 8, PART = 1 << 16 };

constexpr char ID_PREFIX[] = "/ferry-emulated-nccl-";

/* A rank's part of the shared file. It posts one part of a buffer, and the next only when every rank has consumed
 * that. */
struct RankSlot {
    std::atomic<int> ranks; /* as given to ncclCommInitRank; 0 until it has joined */
    int gpu;
    std::atomic<uint64_t> posted, consumed;
    size_t count; /* of the whole buffer */
    size_t width; /* of a value */
    alignas(double) char values[PART * sizeof(double)];
};

struct Group {
    int file = -1, ranks = 0, rank = 0, gpu = 0;
    RankSlot *slots = nullptr;
    cudaStream_t stream = nullptr; /* of the latest call */
    size_t pending = 0;            /* calls that have not run yet */
    bool ended = false;
    std::condition_variable ending;
};

/* A rank locks its byte of the file for as long as it lives. */
static bool lock_rank(const Group &group, int rank, int command)
{
    struct flock range = {};
    range.l_type = F_WRLCK;
    range.l_start = rank;
    range.l_len = 1;
    return fcntl(group.file, command, &range) == 0 && (command == F_OFD_SETLK || range.l_type == F_UNLCK);
}

/* A rank that has done its share may leave. */
static bool has_lost_a_peer(const Group &group)
{
    const RankSlot &own = group.slots[group.rank];
    for (int rank = 0; rank < group.ranks && group.pending; rank++)
        if (rank != group.rank && lock_rank(group, rank, F_OFD_GETLK) &&
            (group.slots[rank].posted < own.posted || group.slots[rank].consumed < own.consumed))
            return true;
    return false;
}

static bool all_reached(const Group &group, std::atomic<uint64_t> RankSlot::*progress, uint64_t turn)
{
    return std::all_of(group.slots, group.slots + group.ranks, [=](RankSlot &slot) { return slot.*progress >= turn; });
}

/* Moves `done` on, and returns false if it must wait for a peer. */
template <typename Value>
static bool reduce_part(Group &group, const Value *from, Value *to, size_t count, size_t *done)
{
    RankSlot &own = group.slots[group.rank];
    const size_t part = std::min<size_t>(PART, count - *done), touched = settings().dry ? 0 : part;
    if (own.posted == own.consumed) {
        if (!all_reached(group, &RankSlot::consumed, own.consumed))
            return false;
        own.count = count;
        own.width = sizeof(Value);
        std::copy_n(from + *done, touched, (Value *)own.values);
        own.posted++;
    }
    if (!all_reached(group, &RankSlot::posted, own.posted))
        return false;
    std::fill_n(to + *done, touched, 0);
    for (const RankSlot *slot = group.slots; slot < group.slots + group.ranks; slot++) {
        if (slot->count != count || slot->width != sizeof(Value))
            fault("ranks must make the same collectives in the same order, but one sums %zu values and one %zu", count,
                  slot->count);
        for (size_t i = 0; i < touched; i++)
            to[*done + i] += ((const Value *)slot->values)[i];
    }
    own.consumed++;
    *done += part;
    return true;
}

/* A GPU works while its host is busy elsewhere. This one must too, once a peer is waiting for it. */
static void progress_main(const std::shared_ptr<Group> &group)
{
    Lock lock(mutex);
    bool peer_waits = false;
    while (
        !group->ending.wait_for(lock, std::chrono::milliseconds(peer_waits ? 1 : 200), [&] { return group->ended; })) {
        const uint64_t consumed = group->slots[group->rank].consumed;
        const bool awaited = std::any_of(group->slots, group->slots + group->ranks,
                                         [=](RankSlot &slot) { return slot.posted > consumed; });
        peer_waits = group->pending && awaited;
        if (peer_waits)
            advance(group->stream);
    }
}

static ncclResult_t refused(ncclResult_t result, const char *rule)
{
    refused(cudaSuccess, rule);
    return result;
}

/* Waits for every rank, for ever if one does not come. */
static ncclResult_t join(Group &group, const char *name)
{
    group.file = shm_open(name, O_RDWR | O_CREAT, 0600);
    if (group.file < 0 || ftruncate(group.file, MAX_RANKS * sizeof(RankSlot)) != 0)
        return ncclSystemError;
    void *slots = mmap(nullptr, MAX_RANKS * sizeof(RankSlot), PROT_READ | PROT_WRITE, MAP_SHARED, group.file, 0);
    if (slots == MAP_FAILED)
        return ncclSystemError;
    group.slots = (RankSlot *)slots;
    if (!lock_rank(group, group.rank, F_OFD_SETLK))
        return refused(ncclInvalidUsage, "two processes claim one rank");
    group.slots[group.rank].gpu = settings().gpus[group.gpu];
    group.slots[group.rank].ranks = group.ranks;
    for (int rank = 0; rank < group.ranks; rank++)
        while (!group.slots[rank].ranks)
            usleep(1000);
    shm_unlink(name);
    for (const RankSlot *slot = group.slots; slot < group.slots + group.ranks; slot++) {
        if (slot->ranks != group.ranks)
            return refused(ncclInvalidUsage, "ranks disagree on their number");
        if (std::any_of((const RankSlot *)group.slots, slot,
                        [=](const RankSlot &other) { return other.gpu == slot->gpu; }))
            return refused(ncclInvalidUsage, "two ranks cannot share a GPU");
    }
    return ncclSuccess;
}

static void leave(Group &group)
{
    group.ended = true;
    group.ending.notify_all();
    if (group.slots)
        munmap(group.slots, MAX_RANKS * sizeof(RankSlot));
    if (group.file >= 0)
        close(group.file);
}

} // namespace emulator

using namespace emulator;

struct ncclComm {
    std::shared_ptr<Group> group;
    std::thread helper;
};

const char *ncclGetErrorString(ncclResult_t result)
{
    return result == ncclSuccess           ? "no error"
           : result == ncclInvalidArgument ? "invalid argument"
           : result == ncclInvalidUsage    ? "invalid usage"
           : result == ncclRemoteError     ? "remote process exited or there was a network error"
                                           : "unhandled error";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    *id = {};
    snprintf(id->internal, sizeof id->internal, "%s%d-%lld", ID_PREFIX, getpid(),
             (long long)std::chrono::steady_clock::now().time_since_epoch().count());
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
    *comm = nullptr;
    if (ranks < 1 || ranks > MAX_RANKS || rank < 0 || rank >= ranks)
        return refused(ncclInvalidArgument, "a rank is from 0 to one less than their number, which here is at most 8");
    if (strncmp(id.internal, ID_PREFIX, strlen(ID_PREFIX)) != 0 || id.internal[sizeof id.internal - 1])
        return refused(ncclInvalidArgument, "the id must come from ncclGetUniqueId");
    if (availability())
        return ncclUnhandledCudaError;
    auto group = std::make_shared<Group>();
    group->ranks = ranks;
    group->rank = rank;
    group->gpu = current_gpu();
    if (ncclResult_t result = join(*group, id.internal)) {
        leave(*group);
        return result;
    }
    *comm = new ncclComm{group, std::thread(progress_main, group)};
    return ncclSuccess;
}

/* Calls that have not run end at once, and leave their buffers undefined. */
ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    {
        const Lock lock(mutex);
        leave(*comm->group);
    }
    comm->helper.join();
    delete comm;
    return ncclSuccess;
}

/* It first waits for the calls that were made. */
ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    if (Lock lock(mutex); comm && comm->group->pending)
        finish_all(lock, __func__);
    return ncclCommAbort(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error)
{
    const Lock lock(mutex);
    if (!comm || !error)
        return refused(ncclInvalidArgument, "there is no communicator, or no place for its error");
    *error = has_lost_a_peer(*comm->group) ? ncclRemoteError : ncclSuccess;
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t comm, cudaStream_t stream)
{
    const Lock lock(mutex);
    const char *source = (const char *)from, *target = (const char *)to;
    const size_t bytes = count * (type == ncclFloat64 ? sizeof(double) : sizeof(float));
    if ((type != ncclFloat32 && type != ncclFloat64) || operation != ncclSum)
        fault("only float32 and float64 can be reduced here, and only by summing");
    if (!comm || comm->group->gpu != current_gpu())
        return refused(ncclInvalidArgument, "a communicator belongs to the GPU that it was made on");
    if (count && (!on_gpu(from, bytes) || !on_gpu(to, bytes)))
        fault("out of bounds: an all-reduce's buffer is not within one allocation");
    if (source != target && source < target + bytes && target < source + bytes)
        fault("an all-reduce's buffers must be the same or apart");

    const auto group = comm->group;
    const cudaError_t error = enqueue(stream, [=, done = (size_t)0]() mutable {
        while (done < count && !group->ended)
            if (type == ncclFloat64 ? !reduce_part(*group, (const double *)from, (double *)to, count, &done)
                                    : !reduce_part(*group, (const float *)from, (float *)to, count, &done))
                return false;
        group->pending--;
        return true;
    });
    if (error)
        return ncclUnhandledCudaError;
    group->stream = stream;
    group->pending++;
    counts.collectives++;
    return ncclSuccess;
}
