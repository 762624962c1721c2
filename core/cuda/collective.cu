/* NCCL runs on a stream of its own, of high priority, so that sums go on beside the backward pass. It is loaded only
 * when a team needs it, and building needs no header of its. */
#include "core/cuda/collective.cuh"

#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* The same in every release of NCCL 2. */
enum { NCCL_SUCCESS = 0, NCCL_SUM = 0, NCCL_FLOAT32 = 7, NCCL_FLOAT64 = 8 };

struct Ticket {
    char bytes[sizeof(Circle::ticket)];
};

#if __has_include(<nccl.h>)
#include <nccl.h>
static_assert(int{ncclSuccess} == NCCL_SUCCESS && int{ncclSum} == NCCL_SUM && int{ncclFloat32} == NCCL_FLOAT32 &&
              int{ncclFloat64} == NCCL_FLOAT64 && sizeof(ncclUniqueId) == sizeof(Ticket));
#endif

struct Nccl {
    int (*get_unique_id)(Ticket *);
    int (*comm_init_rank)(void **communicator, int ranks, Ticket, int rank);
    int (*all_reduce)(const void *from, void *to, size_t count, int type, int operation, void *communicator,
                      cudaStream_t);
    int (*comm_get_async_error)(void *communicator, int *status);
    int (*comm_abort)(void *communicator);
    const char *(*get_error_string)(int status);
};

struct Collective {
    Nccl nccl;
    Circle circle;
    void *communicator; /* NULL before joining, and after giving up */
    cudaStream_t stream;
    cudaEvent_t ready, summed;
    cudaStream_t held_up; /* is empty only once every sum has ended; NULL if they are known to have */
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

static bool nccl_check(Card *card, int status)
{
    if (status != NCCL_SUCCESS)
        card_fail(card, "NCCL failed on GPU %d: %s; run again with NCCL_DEBUG=WARN for the cause", card->index,
                  card->collective->nccl.get_error_string(status));
    return status == NCCL_SUCCESS;
}

static bool is_sound(const Card *card, Error *err)
{
    if (card->failed)
        *err = card->failure;
    return !card->failed;
}

static bool prepare_circle(Device *device, Circle *circle, Error *err)
{
    Card *card = card_of(device);
    Collective *c = card->collective = static_cast<Collective *>(mem_alloc(1, sizeof(Collective)));
    if (!load(&c->nccl, err))
        return false;
    int least, greatest;
    Ticket ticket;
    if (card_check(card, cudaDeviceGetStreamPriorityRange(&least, &greatest)) &&
        card_check(card, cudaStreamCreateWithPriority(&c->stream, cudaStreamNonBlocking, greatest)) &&
        card_check(card, cudaEventCreateWithFlags(&c->ready, cudaEventDisableTiming)) &&
        card_check(card, cudaEventCreateWithFlags(&c->summed, cudaEventDisableTiming)) && circle->rank == 0 &&
        nccl_check(card, c->nccl.get_unique_id(&ticket)))
        memcpy(circle->ticket, ticket.bytes, sizeof ticket);
    return is_sound(card, err);
}

static bool join_circle(Device *device, const Circle *circle, Error *err)
{
    Card *card = card_of(device);
    Collective *c = card->collective;
    c->circle = *circle;
    Ticket ticket;
    memcpy(ticket.bytes, circle->ticket, sizeof ticket);
    void *communicator = nullptr;
    if (nccl_check(card, c->nccl.comm_init_rank(&communicator, circle->ranks, ticket, circle->rank)))
        c->communicator = communicator;
    return is_sound(card, err);
}

/* A card that has failed still takes part, or the others would wait for it. */
static void sum(Card *card, void *values, size_t count, int type)
{
    Collective *c = card->collective;
    if (!c->communicator)
        return card_fail(card, "GPU %d has lost touch with the others", card->index);
    card_check(card, cudaEventRecord(c->ready, card_stream(card)));
    card_check(card, cudaStreamWaitEvent(c->stream, c->ready, 0));
    nccl_check(card, c->nccl.all_reduce(values, values, count, type, NCCL_SUM, c->communicator, c->stream));
    c->held_up = c->stream;
}

static void start_sum(Device *device, float *values, size_t count)
{
    sum(card_of(device), values, count, NCCL_FLOAT32);
}

static bool finish_sums(Device *device, Totals *totals, Error *err)
{
    static_assert(offsetof(Totals, loss) == 0 && offsetof(Totals, correct) == sizeof(double));
    Card *card = card_of(device);
    if (Collective *c = card->collective) {
        sum(card, totals, 2, NCCL_FLOAT64);
        card_check(card, cudaEventRecord(c->summed, c->stream));
        card_check(card, cudaStreamWaitEvent(card_stream(card), c->summed, 0));
        c->held_up = card->stream;
    }
    return is_sound(card, err);
}

/* Unlike ncclCommDestroy, this waits for no other rank, and it ends the kernels that do. */
static void give_up(Collective *c)
{
    if (c->communicator)
        c->nccl.comm_abort(c->communicator);
    c->communicator = nullptr;
}

static bool can_go_on(Card *card)
{
    Collective *c = card->collective;
    int status = NCCL_SUCCESS;
    if (!c->circle.is_broken(c->circle.context))
        return nccl_check(card, c->nccl.comm_get_async_error(c->communicator, &status)) && nccl_check(card, status);
    card_fail(card, "GPU %d gave up an update that another rank had left", card->index);
    return false;
}

void collective_outwait(Card *card)
{
    Collective *c = card->collective;
    if (!c || !c->communicator || !c->held_up)
        return;
    cudaStream_t stream = c->held_up;
    c->held_up = nullptr;
    card_stream(card);
    cudaError_t status;
    while ((status = cudaStreamQuery(stream)) == cudaErrorNotReady && can_go_on(card))
        sched_yield();
    if (status != cudaErrorNotReady)
        card_check(card, status);
    if (status != cudaSuccess)
        give_up(c);
}

void collective_close(Card *card)
{
    Collective *c = card->collective;
    if (!c)
        return;
    give_up(c);
    if (c->ready)
        cudaEventDestroy(c->ready);
    if (c->summed)
        cudaEventDestroy(c->summed);
    if (c->stream)
        cudaStreamDestroy(c->stream);
    free(c);
    card->collective = nullptr;
}

void fill_collective(Kernels *kernels)
{
    kernels->prepare_circle = prepare_circle;
    kernels->join_circle = join_circle;
    kernels->start_sum = start_sum;
    kernels->finish_sums = finish_sums;
}
