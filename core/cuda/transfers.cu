/* An upload's destination may still be in use by earlier kernels. So uploads gather in a pinned buffer, cross the bus
 * together on a stream of their own while those kernels run, and are then put in place by one kernel, in order. */
#include "core/cuda/transfers.cuh"

#include <stdlib.h>
#include <string.h>

static constexpr size_t BUFFER_BYTES = 4 << 20, ALIGNMENT = sizeof(uint4);
static constexpr int MOST_PARCELS = 32, THREADS = 256;

/* A stretch of a buffer, and where it is going. */
struct Parcel {
    char *to;
    unsigned offset, bytes;
};

struct Parcels {
    Parcel items[MOST_PARCELS];
    int count;
};

struct Buffer {
    char *pinned;
    size_t used; /* since the stream was last empty */
    Parcels pending;
};

struct Transfers {
    Buffer up, down;
    char *landing; /* on the card, laid out as up.pinned */
    cudaStream_t stream;
    cudaEvent_t landed;
};

bool transfers_open(Card *card)
{
    Transfers *t = card->transfers = static_cast<Transfers *>(mem_alloc(1, sizeof(Transfers)));
    return card_check(card, cudaMallocHost((void **)&t->up.pinned, BUFFER_BYTES)) &&
           card_check(card, cudaMallocHost((void **)&t->down.pinned, BUFFER_BYTES)) &&
           card_check(card, cudaMalloc((void **)&t->landing, BUFFER_BYTES)) &&
           card_check(card, cudaStreamCreateWithFlags(&t->stream, cudaStreamNonBlocking)) &&
           card_check(card, cudaEventCreateWithFlags(&t->landed, cudaEventDisableTiming));
}

void transfers_close(Card *card)
{
    Transfers *t = card->transfers;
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
static __global__ void deliver_kernel(Parcels parcels, const char *landing)
{
    const Parcel parcel = parcels.items[blockIdx.y];
    const char *from = landing + parcel.offset;
    const unsigned first = blockIdx.x * THREADS + threadIdx.x, step = gridDim.x * THREADS;
    const unsigned vectors = (uintptr_t)parcel.to % ALIGNMENT ? 0 : parcel.bytes / ALIGNMENT;
    for (unsigned i = first; i < vectors; i += step)
        reinterpret_cast<uint4 *>(parcel.to)[i] = reinterpret_cast<const uint4 *>(from)[i];
    for (unsigned i = vectors * ALIGNMENT + first; i < parcel.bytes; i += step)
        parcel.to[i] = from[i];
}

cudaStream_t card_stream(Card *card)
{
    Transfers *t = card->transfers;
    if (!t->up.pending.count)
        return card->stream;
    const Parcels parcels = t->up.pending;
    t->up.pending.count = 0;
    const size_t first = parcels.items[0].offset, bytes = t->up.used - first;
    if (card_check(card, cudaMemcpyAsync(t->landing + first, t->up.pinned + first, bytes, cudaMemcpyHostToDevice,
                                         t->stream)) &&
        card_check(card, cudaEventRecord(t->landed, t->stream)) &&
        card_check(card, cudaStreamWaitEvent(card->stream, t->landed, 0)))
        launch(card, deliver_kernel, dim3(DIVIDE_UP(bytes, 1 << 15), parcels.count), THREADS, parcels, t->landing);
    return card->stream;
}

/* Waits for the card, hands over what was downloaded, and empties both buffers. */
static void settle(Card *card)
{
    card_drain(card);
    Buffer &down = card->transfers->down;
    for (const Parcel *p = down.pending.items; p < down.pending.items + down.pending.count && !card->failed; p++)
        memcpy(p->to, down.pinned + p->offset, p->bytes);
    down.pending.count = 0;
    down.used = card->transfers->up.used = 0;
}

/* For as many of the bytes as a buffer holds. */
static Parcel add_parcel(Card *card, Buffer &buffer, char *to, size_t bytes)
{
    bytes = MIN(bytes, BUFFER_BYTES);
    if (buffer.used + bytes > BUFFER_BYTES || buffer.pending.count == MOST_PARCELS)
        settle(card);
    const Parcel parcel = {to, (unsigned)buffer.used, (unsigned)bytes};
    buffer.used += ROUND_UP(bytes, ALIGNMENT);
    return buffer.pending.items[buffer.pending.count++] = parcel;
}

static bool overlaps(const Parcels &parcels, const char *to, size_t bytes)
{
    for (const Parcel *p = parcels.items; p < parcels.items + parcels.count; p++)
        if (to < p->to + p->bytes && p->to < to + bytes)
            return true;
    return false;
}

static void upload(Device *device, void *to, const void *host, size_t bytes)
{
    Card *card = card_of(device);
    Buffer &up = card->transfers->up;
    if (up.pending.count == MOST_PARCELS || overlaps(up.pending, (char *)to, bytes))
        card_stream(card);
    for (size_t done = 0; done < bytes && !card->failed;) {
        const Parcel parcel = add_parcel(card, up, (char *)to + done, bytes - done);
        memcpy(up.pinned + parcel.offset, (const char *)host + done, parcel.bytes);
        done += parcel.bytes;
    }
}

static void download(Device *device, void *host, const void *from, size_t bytes)
{
    Card *card = card_of(device);
    Buffer &down = card->transfers->down;
    for (size_t done = 0; done < bytes && !card->failed;) {
        const Parcel parcel = add_parcel(card, down, (char *)host + done, bytes - done);
        card_check(card, cudaMemcpyAsync(down.pinned + parcel.offset, (const char *)from + done, parcel.bytes,
                                         cudaMemcpyDeviceToHost, card_stream(card)));
        done += parcel.bytes;
    }
}

static bool wait(Device *device, Error *err)
{
    Card *card = card_of(device);
    settle(card);
    if (!card->failed)
        return true;
    *err = card->failure;
    card->failed = false;
    return false;
}

static void *allocate(Device *device, size_t bytes)
{
    Card *card = card_of(device);
    void *memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, MAX(bytes, (size_t)1));
    if (status != cudaErrorMemoryAllocation) /* the caller may make do with less */
        card_check(card, status);
    return status == cudaSuccess ? memory : nullptr;
}

static void release(Device *device, void *memory)
{
    if (!memory)
        return;
    Card *card = card_of(device);
    card_drain(card);
    card_check(card, cudaFree(memory));
}

static void zero(Device *device, void *memory, size_t bytes)
{
    Card *card = card_of(device);
    if (bytes && !card->failed)
        card_check(card, cudaMemsetAsync(memory, 0, bytes, card_stream(card)));
}

static void copy(Device *device, void *to, const void *from, size_t bytes)
{
    Card *card = card_of(device);
    if (bytes && !card->failed)
        card_check(card, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, card_stream(card)));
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
