/* The gradient all-reduce between the GPUs of several processes, through NCCL.
 *
 * NCCL runs on its own high-priority stream, so that the all-reduce overlaps the backward pass. It is loaded only for
 * training on several GPUs, and building needs none of its headers. */
#include "core/cuda/gpu.cuh"

#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* The same in every release of NCCL 2. */
enum { NCCL_SUCCESS = 0, NCCL_SUM = 0, NCCL_FLOAT32 = 7, NCCL_FLOAT64 = 8 };

struct NcclId {
    char bytes[sizeof(GpuGroup::nccl_id)];
};

#if __has_include(<nccl.h>)
#include <nccl.h>
static_assert(int{ncclSuccess} == NCCL_SUCCESS && int{ncclSum} == NCCL_SUM && int{ncclFloat32} == NCCL_FLOAT32 &&
              int{ncclFloat64} == NCCL_FLOAT64 && sizeof(ncclUniqueId) == sizeof(NcclId));
#endif

struct Nccl {
    int (*get_unique_id)(NcclId *);
    int (*comm_init_rank)(void **handle, int ranks, NcclId, int rank);
    int (*all_reduce)(const void *from, void *to, size_t count, int type, int operation, void *handle, cudaStream_t);
    int (*comm_get_async_error)(void *handle, int *status);
    int (*comm_abort)(void *handle);
    const char *(*get_error_string)(int status);
};

struct Communicator {
    Nccl nccl;
    GpuGroup group;
    void *handle; /* NULL before joining, and after aborting */
    cudaStream_t stream;
    cudaEvent_t ready, reduced;
    cudaStream_t pending; /* a stream that is empty only once every all-reduce has ended; NULL if none is pending */
};

template <typename Function> static bool find(void *library, const char *name, Function *function)
{
    *function = reinterpret_cast<Function>(dlsym(library, name));
    return *function != nullptr;
}

static bool load(Nccl *nccl, Error *err)
{
    void *library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    if (library && find(library, "ncclGetUniqueId", &nccl->get_unique_id) &&
        find(library, "ncclCommInitRank", &nccl->comm_init_rank) && find(library, "ncclAllReduce", &nccl->all_reduce) &&
        find(library, "ncclCommGetAsyncError", &nccl->comm_get_async_error) &&
        find(library, "ncclCommAbort", &nccl->comm_abort) &&
        find(library, "ncclGetErrorString", &nccl->get_error_string))
        return true;
    return fail(err, "several GPUs need NCCL: %s; install libnccl2, or add its folder to LD_LIBRARY_PATH", dlerror());
}

static bool nccl_check(Gpu *gpu, int status)
{
    if (status != NCCL_SUCCESS)
        gpu_fail(gpu, "NCCL failed on GPU %d: %s; run again with NCCL_DEBUG=WARN for the cause", gpu->index,
                 gpu->collective->nccl.get_error_string(status));
    return status == NCCL_SUCCESS;
}

static bool check_not_failed(const Gpu *gpu, Error *err)
{
    if (gpu->failed)
        *err = gpu->failure;
    return !gpu->failed;
}

/* Unlike ncclCommDestroy, this waits for no other rank, and it ends the kernels that do. */
static void abort_communicator(Communicator *c)
{
    if (c->handle)
        c->nccl.comm_abort(c->handle);
    c->handle = nullptr;
}

static bool can_complete(Gpu *gpu)
{
    Communicator *c = gpu->collective;
    int status = NCCL_SUCCESS;
    if (!c->group.is_broken(c->group.context))
        return nccl_check(gpu, c->nccl.comm_get_async_error(c->handle, &status)) && nccl_check(gpu, status);
    gpu_fail(gpu, "GPU %d aborted an update that another rank had left", gpu->index);
    return false;
}

static void await_all_reduces(Gpu *gpu)
{
    Communicator *c = gpu->collective;
    if (!c || !c->handle || !c->pending)
        return;
    cudaStream_t stream = c->pending;
    c->pending = nullptr;
    gpu_stream(gpu);
    cudaError_t status;
    while ((status = cudaStreamQuery(stream)) == cudaErrorNotReady && can_complete(gpu))
        sched_yield();
    if (status != cudaErrorNotReady)
        gpu_check(gpu, status);
    if (status != cudaSuccess)
        abort_communicator(c);
}

static bool prepare_group(Device *device, GpuGroup *group, Error *err)
{
    Gpu *gpu = gpu_of(device);
    Communicator *c = gpu->collective = static_cast<Communicator *>(mem_alloc(1, sizeof(Communicator)));
    if (!load(&c->nccl, err))
        return false;
    int least, greatest;
    NcclId nccl_id;
    if (gpu_check(gpu, cudaDeviceGetStreamPriorityRange(&least, &greatest)) &&
        gpu_check(gpu, cudaStreamCreateWithPriority(&c->stream, cudaStreamNonBlocking, greatest)) &&
        gpu_check(gpu, cudaEventCreateWithFlags(&c->ready, cudaEventDisableTiming)) &&
        gpu_check(gpu, cudaEventCreateWithFlags(&c->reduced, cudaEventDisableTiming)) && group->rank == 0 &&
        nccl_check(gpu, c->nccl.get_unique_id(&nccl_id)))
        memcpy(group->nccl_id, nccl_id.bytes, sizeof nccl_id);
    return check_not_failed(gpu, err);
}

static bool join_group(Device *device, const GpuGroup *group, Error *err)
{
    Gpu *gpu = gpu_of(device);
    Communicator *c = gpu->collective;
    c->group = *group;
    gpu->await_all_reduces = await_all_reduces;
    NcclId nccl_id;
    memcpy(nccl_id.bytes, group->nccl_id, sizeof nccl_id);
    void *handle = nullptr;
    if (nccl_check(gpu, c->nccl.comm_init_rank(&handle, group->ranks, nccl_id, group->rank)))
        c->handle = handle;
    return check_not_failed(gpu, err);
}

/* A GPU that has failed still takes part, or the others would wait for it. */
static void enqueue_all_reduce(Gpu *gpu, void *values, size_t count, int type)
{
    Communicator *c = gpu->collective;
    if (!c->handle)
        return gpu_fail(gpu, "GPU %d has lost its NCCL connection to the others", gpu->index);
    gpu_check(gpu, cudaEventRecord(c->ready, gpu_stream(gpu)));
    gpu_check(gpu, cudaStreamWaitEvent(c->stream, c->ready, 0));
    nccl_check(gpu, c->nccl.all_reduce(values, values, count, type, NCCL_SUM, c->handle, c->stream));
    c->pending = c->stream;
}

static void start_all_reduce(Device *device, float *values, size_t count)
{
    enqueue_all_reduce(gpu_of(device), values, count, NCCL_FLOAT32);
}

static bool finish_all_reduce(Device *device, Totals *totals, Error *err)
{
    static_assert(offsetof(Totals, loss) == 0 && offsetof(Totals, correct) == sizeof(double));
    Gpu *gpu = gpu_of(device);
    if (Communicator *c = gpu->collective) {
        enqueue_all_reduce(gpu, totals, 2, NCCL_FLOAT64);
        gpu_check(gpu, cudaEventRecord(c->reduced, c->stream));
        gpu_check(gpu, cudaStreamWaitEvent(gpu_stream(gpu), c->reduced, 0));
        c->pending = gpu->stream;
    }
    return check_not_failed(gpu, err);
}

void collective_close(Gpu *gpu)
{
    Communicator *c = gpu->collective;
    if (!c)
        return;
    abort_communicator(c);
    if (c->ready)
        cudaEventDestroy(c->ready);
    if (c->reduced)
        cudaEventDestroy(c->reduced);
    if (c->stream)
        cudaStreamDestroy(c->stream);
    free(c);
    gpu->collective = nullptr;
}

void fill_collective(Kernels *kernels)
{
    kernels->prepare_group = prepare_group;
    kernels->join_group = join_group;
    kernels->start_all_reduce = start_all_reduce;
    kernels->finish_all_reduce = finish_all_reduce;
}
