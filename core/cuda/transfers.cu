/* Copies between the host and a GPU, through pinned buffers so that neither waits for the other.
 *
 * An upload's destination may still be in use by earlier kernels. So uploads are staged in a pinned buffer, cross the
 * bus together on their own stream while those kernels run, and are then scattered to their destinations by one kernel,
 * in order. */
#include "core/cuda/gpu.cuh"

#include <stdlib.h>
#include <string.h>

static constexpr size_t BUFFER_BYTES = 4 << 20, ALIGNMENT = sizeof(uint4);
static constexpr int MAX_COPIES = 32, THREADS = 256;

/* A range of a pinned buffer, and its destination. */
struct Copy {
    char *to;
    unsigned offset, bytes;
};

struct CopyList {
    Copy items[MAX_COPIES];
    int count;
};

struct PinnedBuffer {
    char *pinned;
    size_t used; /* since the stream was last empty */
    CopyList pending;
};

struct Staging {
    PinnedBuffer up, down;
    char *on_gpu; /* a copy of up.pinned */
    cudaStream_t stream;
    cudaEvent_t uploaded;
};

bool transfers_open(Gpu *gpu)
{
    Staging *t = gpu->transfers = static_cast<Staging *>(mem_alloc(1, sizeof(Staging)));
    return gpu_check(gpu, cudaMallocHost((void **)&t->up.pinned, BUFFER_BYTES)) &&
           gpu_check(gpu, cudaMallocHost((void **)&t->down.pinned, BUFFER_BYTES)) &&
           gpu_check(gpu, cudaMalloc((void **)&t->on_gpu, BUFFER_BYTES)) &&
           gpu_check(gpu, cudaStreamCreateWithFlags(&t->stream, cudaStreamNonBlocking)) &&
           gpu_check(gpu, cudaEventCreateWithFlags(&t->uploaded, cudaEventDisableTiming));
}

void transfers_close(Gpu *gpu)
{
    Staging *t = gpu->transfers;
    if (!t)
        return;
    if (t->uploaded)
        cudaEventDestroy(t->uploaded);
    if (t->stream)
        cudaStreamDestroy(t->stream);
    cudaFree(t->on_gpu);
    cudaFreeHost(t->up.pinned);
    cudaFreeHost(t->down.pinned);
    free(t);
}

/* The blocks with blockIdx.y == i do copy i. */
static __global__ void scatter_kernel(CopyList copies, const char *on_gpu)
{
    const Copy copy = copies.items[blockIdx.y];
    const char *from = on_gpu + copy.offset;
    const unsigned first = blockIdx.x * THREADS + threadIdx.x, step = gridDim.x * THREADS;
    const unsigned vectors = (uintptr_t)copy.to % ALIGNMENT ? 0 : copy.bytes / ALIGNMENT;
    for (unsigned i = first; i < vectors; i += step)
        reinterpret_cast<uint4 *>(copy.to)[i] = reinterpret_cast<const uint4 *>(from)[i];
    for (unsigned i = vectors * ALIGNMENT + first; i < copy.bytes; i += step)
        copy.to[i] = from[i];
}

cudaStream_t gpu_stream(Gpu *gpu)
{
    Staging *t = gpu->transfers;
    if (!t->up.pending.count)
        return gpu->stream;
    const CopyList copies = t->up.pending;
    t->up.pending.count = 0;
    const size_t first = copies.items[0].offset, bytes = t->up.used - first;
    if (gpu_check(gpu,
                  cudaMemcpyAsync(t->on_gpu + first, t->up.pinned + first, bytes, cudaMemcpyHostToDevice, t->stream)) &&
        gpu_check(gpu, cudaEventRecord(t->uploaded, t->stream)) &&
        gpu_check(gpu, cudaStreamWaitEvent(gpu->stream, t->uploaded, 0)))
        launch(gpu, scatter_kernel, dim3(DIVIDE_UP(bytes, 1 << 15), copies.count), THREADS, copies, t->on_gpu);
    return gpu->stream;
}

/* Waits for the GPU, copies the downloads to their destinations, and empties both buffers. */
static void synchronize(Gpu *gpu)
{
    gpu_synchronize(gpu);
    PinnedBuffer &down = gpu->transfers->down;
    for (const Copy *p = down.pending.items; p < down.pending.items + down.pending.count && !gpu->failed; p++)
        memcpy(p->to, down.pinned + p->offset, p->bytes);
    down.pending.count = 0;
    down.used = gpu->transfers->up.used = 0;
}

/* For as many of the bytes as a buffer holds. */
static Copy add_copy(Gpu *gpu, PinnedBuffer &buffer, char *to, size_t bytes)
{
    bytes = MIN(bytes, BUFFER_BYTES);
    if (buffer.used + bytes > BUFFER_BYTES || buffer.pending.count == MAX_COPIES)
        synchronize(gpu);
    const Copy copy = {to, (unsigned)buffer.used, (unsigned)bytes};
    buffer.used += ROUND_UP(bytes, ALIGNMENT);
    return buffer.pending.items[buffer.pending.count++] = copy;
}

static bool overlaps(const CopyList &copies, const char *to, size_t bytes)
{
    for (const Copy *p = copies.items; p < copies.items + copies.count; p++)
        if (to < p->to + p->bytes && p->to < to + bytes)
            return true;
    return false;
}

static void upload(Device *device, void *to, const void *host, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    PinnedBuffer &up = gpu->transfers->up;
    if (up.pending.count == MAX_COPIES || overlaps(up.pending, (char *)to, bytes))
        gpu_stream(gpu);
    for (size_t done = 0; done < bytes && !gpu->failed;) {
        const Copy copy = add_copy(gpu, up, (char *)to + done, bytes - done);
        memcpy(up.pinned + copy.offset, (const char *)host + done, copy.bytes);
        done += copy.bytes;
    }
}

static void download(Device *device, void *host, const void *from, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    PinnedBuffer &down = gpu->transfers->down;
    for (size_t done = 0; done < bytes && !gpu->failed;) {
        const Copy copy = add_copy(gpu, down, (char *)host + done, bytes - done);
        gpu_check(gpu, cudaMemcpyAsync(down.pinned + copy.offset, (const char *)from + done, copy.bytes,
                                       cudaMemcpyDeviceToHost, gpu_stream(gpu)));
        done += copy.bytes;
    }
}

static bool wait(Device *device, Error *err)
{
    Gpu *gpu = gpu_of(device);
    synchronize(gpu);
    if (!gpu->failed)
        return true;
    *err = gpu->failure;
    gpu->failed = false;
    return false;
}

static void *allocate(Device *device, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    void *memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, MAX(bytes, (size_t)1));
    if (status != cudaErrorMemoryAllocation) /* the caller may make do with less */
        gpu_check(gpu, status);
    return status == cudaSuccess ? memory : nullptr;
}

static void release(Device *device, void *memory)
{
    if (!memory)
        return;
    Gpu *gpu = gpu_of(device);
    gpu_synchronize(gpu);
    gpu_check(gpu, cudaFree(memory));
}

static void zero(Device *device, void *memory, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    if (bytes && !gpu->failed)
        gpu_check(gpu, cudaMemsetAsync(memory, 0, bytes, gpu_stream(gpu)));
}

static void copy_on_gpu(Device *device, void *to, const void *from, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    if (bytes && !gpu->failed)
        gpu_check(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, gpu_stream(gpu)));
}

void fill_transfers(Kernels *kernels)
{
    kernels->allocate = allocate;
    kernels->release = release;
    kernels->zero = zero;
    kernels->copy = copy_on_gpu;
    kernels->upload = upload;
    kernels->download = download;
    kernels->wait = wait;
}
