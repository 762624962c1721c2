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

enum { MOST_RANKS = 8, PART = 1 << 16 };

constexpr char ID_PREFIX[] = "/ferry-emulated-nccl-";

/* A rank's place in the file. It offers one part of a buffer, and the next only when every rank has taken that. */
struct RankInfo {
    std::atomic<int> ranks; /* as it was told; 0 until it has come */
    int gpu;
    std::atomic<uint64_t> offered, taken;
    size_t count; /* of the whole buffer */
    size_t width; /* of a value */
    alignas(double) char values[PART * sizeof(double)];
};

struct Clique {
    int file = -1, ranks = 0, rank = 0, gpu = 0;
    RankInfo *rank_infos = nullptr;
    cudaStream_t stream = nullptr; /* of the latest call */
    size_t pending = 0;            /* calls that have not run yet */
    bool ended = false;
    std::condition_variable ending;
};

/* A rank locks its byte of the file for as long as it lives. */
static bool lock_seat(const Clique &clique, int rank, int command)
{
    struct flock range = {};
    range.l_type = F_WRLCK;
    range.l_start = rank;
    range.l_len = 1;
    return fcntl(clique.file, command, &range) == 0 && (command == F_OFD_SETLK || range.l_type == F_UNLCK);
}

/* A rank that has done its share may leave. */
static bool has_lost_a_peer(const Clique &clique)
{
    const RankInfo &own = clique.rank_infos[clique.rank];
    for (int rank = 0; rank < clique.ranks && clique.pending; rank++)
        if (rank != clique.rank && lock_seat(clique, rank, F_OFD_GETLK) &&
            (clique.rank_infos[rank].offered < own.offered || clique.rank_infos[rank].taken < own.taken))
            return true;
    return false;
}

static bool all_reached(const Clique &clique, std::atomic<uint64_t> RankInfo::*progress, uint64_t turn)
{
    return std::all_of(clique.rank_infos, clique.rank_infos + clique.ranks,
                       [=](RankInfo &rank_info) { return rank_info.*progress >= turn; });
}

/* Moves `done` on, and returns false if it must wait for a peer. */
template <typename Value>
static bool reduce_part(Clique &clique, const Value *from, Value *to, size_t count, size_t *done)
{
    RankInfo &own = clique.rank_infos[clique.rank];
    const size_t part = std::min<size_t>(PART, count - *done), touched = settings().dry ? 0 : part;
    if (own.offered == own.taken) {
        if (!all_reached(clique, &RankInfo::taken, own.taken))
            return false;
        own.count = count;
        own.width = sizeof(Value);
        std::copy_n(from + *done, touched, (Value *)own.values);
        own.offered++;
    }
    if (!all_reached(clique, &RankInfo::offered, own.offered))
        return false;
    std::fill_n(to + *done, touched, 0);
    for (const RankInfo *rank_info = clique.rank_infos; rank_info < clique.rank_infos + clique.ranks; rank_info++) {
        if (rank_info->count != count || rank_info->width != sizeof(Value))
            fault("ranks must make the same collectives in the same order, but one sums %zu values and one %zu", count,
                  rank_info->count);
        for (size_t i = 0; i < touched; i++)
            to[*done + i] += ((const Value *)rank_info->values)[i];
    }
    own.taken++;
    *done += part;
    return true;
}

/* A GPU works while its host is busy elsewhere. This one must too, once a peer is waiting for it. */
static void keep_up(const std::shared_ptr<Clique> &clique)
{
    Lock lock(mutex);
    bool hurried = false;
    while (
        !clique->ending.wait_for(lock, std::chrono::milliseconds(hurried ? 1 : 200), [&] { return clique->ended; })) {
        const uint64_t taken = clique->rank_infos[clique->rank].taken;
        const bool awaited = std::any_of(clique->rank_infos, clique->rank_infos + clique->ranks,
                                         [=](RankInfo &rank_info) { return rank_info.offered > taken; });
        hurried = clique->pending && awaited;
        if (hurried)
            advance(clique->stream);
    }
}

static ncclResult_t refused(ncclResult_t result, const char *rule)
{
    refused(cudaSuccess, rule);
    return result;
}

/* Waits for every rank, for ever if one does not come. */
static ncclResult_t join(Clique &clique, const char *name)
{
    clique.file = shm_open(name, O_RDWR | O_CREAT, 0600);
    if (clique.file < 0 || ftruncate(clique.file, MOST_RANKS * sizeof(RankInfo)) != 0)
        return ncclSystemError;
    void *rank_infos = mmap(nullptr, MOST_RANKS * sizeof(RankInfo), PROT_READ | PROT_WRITE, MAP_SHARED, clique.file, 0);
    if (rank_infos == MAP_FAILED)
        return ncclSystemError;
    clique.rank_infos = (RankInfo *)rank_infos;
    if (!lock_seat(clique, clique.rank, F_OFD_SETLK))
        return refused(ncclInvalidUsage, "two processes claim one rank");
    clique.rank_infos[clique.rank].gpu = settings().gpus[clique.gpu];
    clique.rank_infos[clique.rank].ranks = clique.ranks;
    for (int rank = 0; rank < clique.ranks; rank++)
        while (!clique.rank_infos[rank].ranks)
            usleep(1000);
    shm_unlink(name);
    for (const RankInfo *rank_info = clique.rank_infos; rank_info < clique.rank_infos + clique.ranks; rank_info++) {
        if (rank_info->ranks != clique.ranks)
            return refused(ncclInvalidUsage, "ranks disagree on their number");
        if (std::any_of((const RankInfo *)clique.rank_infos, rank_info,
                        [=](const RankInfo &other) { return other.gpu == rank_info->gpu; }))
            return refused(ncclInvalidUsage, "two ranks cannot share a GPU");
    }
    return ncclSuccess;
}

static void leave(Clique &clique)
{
    clique.ended = true;
    clique.ending.notify_all();
    if (clique.rank_infos)
        munmap(clique.rank_infos, MOST_RANKS * sizeof(RankInfo));
    if (clique.file >= 0)
        close(clique.file);
}

} // namespace emulator

using namespace emulator;

struct ncclComm {
    std::shared_ptr<Clique> clique;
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
    if (ranks < 1 || ranks > MOST_RANKS || rank < 0 || rank >= ranks)
        return refused(ncclInvalidArgument, "a rank is from 0 to one less than their number, which here is at most 8");
    if (strncmp(id.internal, ID_PREFIX, strlen(ID_PREFIX)) != 0 || id.internal[sizeof id.internal - 1])
        return refused(ncclInvalidArgument, "the id must come from ncclGetUniqueId");
    if (availability())
        return ncclUnhandledCudaError;
    auto clique = std::make_shared<Clique>();
    clique->ranks = ranks;
    clique->rank = rank;
    clique->gpu = current_gpu();
    if (ncclResult_t result = join(*clique, id.internal)) {
        leave(*clique);
        return result;
    }
    *comm = new ncclComm{clique, std::thread(keep_up, clique)};
    return ncclSuccess;
}

/* Calls that have not run end at once, and leave their buffers undefined. */
ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    {
        const Lock lock(mutex);
        leave(*comm->clique);
    }
    comm->helper.join();
    delete comm;
    return ncclSuccess;
}

/* It first waits for the calls that were made. */
ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    if (Lock lock(mutex); comm && comm->clique->pending)
        finish_all(lock, __func__);
    return ncclCommAbort(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error)
{
    const Lock lock(mutex);
    if (!comm || !error)
        return refused(ncclInvalidArgument, "there is no communicator, or no place for its error");
    *error = has_lost_a_peer(*comm->clique) ? ncclRemoteError : ncclSuccess;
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
    if (!comm || comm->clique->gpu != current_gpu())
        return refused(ncclInvalidArgument, "a communicator belongs to the GPU that it was made on");
    if (count && (!on_gpu(from, bytes) || !on_gpu(to, bytes)))
        fault("out of bounds: an all-reduce's buffer is not within one allocation");
    if (source != target && source < target + bytes && target < source + bytes)
        fault("an all-reduce's buffers must be the same or apart");

    const auto clique = comm->clique;
    const cudaError_t error = enqueue(stream, [=, done = (size_t)0]() mutable {
        while (done < count && !clique->ended)
            if (type == ncclFloat64 ? !reduce_part(*clique, (const double *)from, (double *)to, count, &done)
                                    : !reduce_part(*clique, (const float *)from, (float *)to, count, &done))
                return false;
        clique->pending--;
        return true;
    });
    if (error)
        return ncclUnhandledCudaError;
    clique->stream = stream;
    clique->pending++;
    counts.collectives++;
    return ncclSuccess;
}
