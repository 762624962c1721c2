/* An upload's destination may still be in use by earlier kernels. So uploads gather in a pinned buffer, cross the bus
 * together on a stream of their own while those kernels run, and are then put in place by one kernel, in order. */
#include "core/cuda/transfers.cuh"

#include <stdlib.h>
#include <string.h>

static constexpr size_t BUFFER_BYTES = 4 << 20, ALIGNMENT = sizeof(uint4);
static constexpr int MOST_PIECES = 32, THREADS = 256;

/* A stretch of a buffer, and where it is going. */
struct Piece {
    char *to;
    unsigned offset, bytes;
};

struct Pieces {
    Piece items[MOST_PIECES];
    int count;
};

struct Buffer {
    char *pinned;
    size_t used; /* since the stream was last empty */
    Pieces pending;
};

struct Transfers {
    Buffer up, down;
    char *landing; /* on the GPU, laid out as up.pinned */
    cudaStream_t stream;
    cudaEvent_t landed;
};

bool transfers_open(Gpu *gpu)
{
    Transfers *t = gpu->transfers = static_cast<Transfers *>(mem_alloc(1, sizeof(Transfers)));
    return gpu_check(gpu, cudaMallocHost((void **)&t->up.pinned, BUFFER_BYTES)) &&
           gpu_check(gpu, cudaMallocHost((void **)&t->down.pinned, BUFFER_BYTES)) &&
           gpu_check(gpu, cudaMalloc((void **)&t->landing, BUFFER_BYTES)) &&
           gpu_check(gpu, cudaStreamCreateWithFlags(&t->stream, cudaStreamNonBlocking)) &&
           gpu_check(gpu, cudaEventCreateWithFlags(&t->landed, cudaEventDisableTiming));
}

void transfers_close(Gpu *gpu)
{
    Transfers *t = gpu->transfers;
    if (!t)
        return;
    if (t->landed)
        cudaEventDestroy(t->landed);
    if (t->stream)
        cudaStreamDestroy(t->stream);
    cudaFree(t->landing);
    cudaFreeHost(t->up.pinned);
    cudaFreeHost(t->down.pinned);
    free(t);
}

/* Block row y delivers parcel y. */
static __global__ void deliver_kernel(Pieces pieces, const char *landing)
{
    const Piece piece = pieces.items[blockIdx.y];
    const char *from = landing + piece.offset;
    const unsigned first = blockIdx.x * THREADS + threadIdx.x, step = gridDim.x * THREADS;
    const unsigned vectors = (uintptr_t)piece.to % ALIGNMENT ? 0 : piece.bytes / ALIGNMENT;
    for (unsigned i = first; i < vectors; i += step)
        reinterpret_cast<uint4 *>(piece.to)[i] = reinterpret_cast<const uint4 *>(from)[i];
    for (unsigned i = vectors * ALIGNMENT + first; i < piece.bytes; i += step)
        piece.to[i] = from[i];
}

cudaStream_t gpu_stream(Gpu *gpu)
{
    Transfers *t = gpu->transfers;
    if (!t->up.pending.count)
        return gpu->stream;
    const Pieces pieces = t->up.pending;
    t->up.pending.count = 0;
    const size_t first = pieces.items[0].offset, bytes = t->up.used - first;
    if (gpu_check(
            gpu, cudaMemcpyAsync(t->landing + first, t->up.pinned + first, bytes, cudaMemcpyHostToDevice, t->stream)) &&
        gpu_check(gpu, cudaEventRecord(t->landed, t->stream)) &&
        gpu_check(gpu, cudaStreamWaitEvent(gpu->stream, t->landed, 0)))
        launch(gpu, deliver_kernel, dim3(DIVIDE_UP(bytes, 1 << 15), pieces.count), THREADS, pieces, t->landing);
    return gpu->stream;
}

/* Waits for the GPU, hands over what was downloaded, and empties both buffers. */
static void settle(Gpu *gpu)
{
    gpu_drain(gpu);
    Buffer &down = gpu->transfers->down;
    for (const Piece *p = down.pending.items; p < down.pending.items + down.pending.count && !gpu->failed; p++)
        memcpy(p->to, down.pinned + p->offset, p->bytes);
    down.pending.count = 0;
    down.used = gpu->transfers->up.used = 0;
}

/* For as many of the bytes as a buffer holds. */
static Piece add_piece(Gpu *gpu, Buffer &buffer, char *to, size_t bytes)
{
    bytes = MIN(bytes, BUFFER_BYTES);
    if (buffer.used + bytes > BUFFER_BYTES || buffer.pending.count == MOST_PIECES)
        settle(gpu);
    const Piece piece = {to, (unsigned)buffer.used, (unsigned)bytes};
    buffer.used += ROUND_UP(bytes, ALIGNMENT);
    return buffer.pending.items[buffer.pending.count++] = piece;
}

static bool overlaps(const Pieces &pieces, const char *to, size_t bytes)
{
    for (const Piece *p = pieces.items; p < pieces.items + pieces.count; p++)
        if (to < p->to + p->bytes && p->to < to + bytes)
            return true;
    return false;
}

static void upload(Device *device, void *to, const void *host, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    Buffer &up = gpu->transfers->up;
    if (up.pending.count == MOST_PIECES || overlaps(up.pending, (char *)to, bytes))
        gpu_stream(gpu);
    for (size_t done = 0; done < bytes && !gpu->failed;) {
        const Piece piece = add_piece(gpu, up, (char *)to + done, bytes - done);
        memcpy(up.pinned + piece.offset, (const char *)host + done, piece.bytes);
        done += piece.bytes;
    }
}

static void download(Device *device, void *host, const void *from, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    Buffer &down = gpu->transfers->down;
    for (size_t done = 0; done < bytes && !gpu->failed;) {
        const Piece piece = add_piece(gpu, down, (char *)host + done, bytes - done);
        gpu_check(gpu, cudaMemcpyAsync(down.pinned + piece.offset, (const char *)from + done, piece.bytes,
                                       cudaMemcpyDeviceToHost, gpu_stream(gpu)));
        done += piece.bytes;
    }
}

static bool wait(Device *device, Error *err)
{
    Gpu *gpu = gpu_of(device);
    settle(gpu);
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
    gpu_drain(gpu);
    gpu_check(gpu, cudaFree(memory));
}

static void zero(Device *device, void *memory, size_t bytes)
{
    Gpu *gpu = gpu_of(device);
    if (bytes && !gpu->failed)
        gpu_check(gpu, cudaMemsetAsync(memory, 0, bytes, gpu_stream(gpu)));
}

static void copy(Device *device, void *to, const void *from, size_t bytes)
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
    kernels->copy = copy;
    kernels->upload = upload;
    kernels->download = download;
    kernels->wait = wait;
}
