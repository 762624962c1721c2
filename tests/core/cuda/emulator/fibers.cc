/* Runs a kernel block by block, with a fiber for each thread.
 *
 * A lane runs alone until it must synchronise with its warp, and a warp until a barrier, so threads are as far apart as
 * the synchronisation allows. Blocks, warps and lanes run in forward or reverse order, at random. */
#include "tests/core/cuda/emulator/context.h"
#include "tests/core/cuda/emulator/emulator.h"

#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emulator
{

enum { WARP = 32, MAX_THREADS = 1024, MAX_GRID_HEIGHT = 65535, STACK_BYTES = 1 << 17, SHARED_PART = 256 };

/* Sets of lanes have a bit for each. */
struct Warp {
    unsigned alive, ready, at_barrier, at_sync;
    WarpSync operation;
    int turn; /* indexes `values`: a lane may reach the next operation before the others have left this one */
    uint64_t values[2][WARP];
};

static const Kernel *running;
static const void *running_call;
static Context scheduler, fibers[MAX_THREADS];
static Warp warps[MAX_THREADS / WARP];
static bool backwards, votes, barrier_result, wrong_shuffle;
static int barrier_line;

static bool random_bit()
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 63;
}

std::string describe_position()
{
    Dl_info module;
    if (!running || !dladdr(running->address, &module))
        return "";
    char text[1000];
    snprintf(text, sizeof text,
             ", in thread %u of block (%u, %u, %u) of the kernel that `addr2line -Cfe %s %#tx` names", threadIdx.x,
             blockIdx.x, blockIdx.y, blockIdx.z, module.dli_fname,
             (const char *)running->address - (const char *)module.dli_fbase);
    return text;
}

/* Releases the lanes that wait in a warp operation, now that no other can arrive. */
static void release_warp(Warp &warp)
{
    if (warp.at_barrier)
        fault("a deadlock: some lanes wait for their warp, and others for the block");
    for (unsigned gone = ~warp.alive; gone; gone &= gone - 1)
        warp.values[warp.turn][__builtin_ctz(gone)] = ~0ULL;
    warp.turn ^= 1;
    warp.ready = std::exchange(warp.at_sync, 0);
}

/* Goes to the warp's next lane that can run, or else to the scheduler. */
static inline void switch_lane(Context *from, unsigned first_thread)
{
    Warp &warp = warps[first_thread / WARP];
    if (!warp.ready && warp.at_sync)
        release_warp(warp);
    const Context *to = &scheduler;
    if (warp.ready) {
        const int lane = backwards ? WARP - 1 - __builtin_clz(warp.ready) : __builtin_ctz(warp.ready);
        warp.ready ^= 1U << lane;
        to = &fibers[threadIdx.x = first_thread + lane];
    }
    if (to != from)
        context_switch(from, to);
}

static inline void yield()
{
    switch_lane(&fibers[threadIdx.x], threadIdx.x / WARP * WARP);
}

bool sync_block(bool vote, int line)
{
    if (barrier_line && barrier_line != line)
        fault("threads of a block wait at different barriers, on lines %d and %d", barrier_line, line);
    barrier_line = line;
    votes |= vote;
    warps[threadIdx.x / WARP].at_barrier |= 1U << threadIdx.x % WARP;
    yield();
    return barrier_result;
}

static inline const uint64_t *sync_lanes(WarpSync operation, unsigned mask, uint64_t value)
{
    Warp &warp = warps[threadIdx.x / WARP];
    if (mask != ~0U)
        fault("only whole warps can synchronise here");
    if (warp.at_sync && warp.operation != operation)
        fault("a deadlock: the lanes of a warp wait in different operations");
    uint64_t *values = warp.values[warp.turn];
    values[threadIdx.x % WARP] = value;
    warp.operation = operation;
    warp.at_sync |= 1U << threadIdx.x % WARP;
    yield();
    return values;
}

const uint64_t *sync_warp(WarpSync operation, unsigned mask, uint64_t value)
{
    return sync_lanes(operation, mask, value);
}

uint64_t shuffle(unsigned mask, uint64_t value, unsigned lane)
{
    const uint64_t *values = sync_lanes(WarpSync::SHUFFLE, mask, value);
    return wrong_shuffle ? value : values[lane];
}

static void fiber_main()
{
    for (;;) {
        running->run_thread(running_call);
        warps[threadIdx.x / WARP].alive ^= 1U << threadIdx.x % WARP;
        yield();
    }
}

/* Each stack has as much again below it as a guard. Their tops are staggered, or they would share a few cache sets. */
static void create_fibers(unsigned count)
{
    for (static unsigned created; created < count; created++) {
        char *memory = (char *)mmap(nullptr, 2 * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED || mprotect(memory + STACK_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0)
            fault("the host has no memory for a thread's stack");
        context_create(&fibers[created], memory + STACK_BYTES, STACK_BYTES - created % 128 * 448, fiber_main);
    }
}

static void run_block()
{
    const unsigned count = blockDim.x / WARP;
    for (unsigned w = 0; w < count; w++)
        warps[w].alive = ~0U;
    do {
        barrier_line = 0;
        barrier_result = std::exchange(votes, false);
        backwards = random_bit();
        for (unsigned i = 0; i < count; i++) {
            const unsigned w = backwards ? count - 1 - i : i;
            warps[w].ready = warps[w].alive;
            warps[w].at_barrier = 0;
            switch_lane(&scheduler, w * WARP);
        }
    } while (barrier_line);
}

struct Range {
    char *start;
    size_t bytes;
};

/* The shared memory of all the kernels in this one's module. */
static Range find_shared_memory(const Kernel &kernel)
{
    kernel.touch_shared_memory();
    struct Search {
        uintptr_t address;
        Range found;
    } wanted = {(uintptr_t)kernel.address, {}};
    dl_iterate_phdr(
        [](dl_phdr_info *module, size_t, void *context) {
            Search *search = (Search *)context;
            bool holds_kernel = false;
            for (const auto *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
                holds_kernel |= search->address - module->dlpi_addr - part->p_vaddr < part->p_memsz;
                if (part->p_type == PT_TLS)
                    search->found = {(char *)module->dlpi_tls_data, part->p_memsz};
            }
            return (int)holds_kernel;
        },
        &wanted);
    return wanted.found;
}

/* Most of a module's shared memory is other kernels', and need not be poisoned for every block. */
static std::vector<Range> written_parts(Range shared)
{
    static const std::string poison(SHARED_PART, (char)POISON);
    std::vector<Range> parts;
    for (size_t first = 0; first < shared.bytes; first += SHARED_PART) {
        const Range part = {shared.start + first, std::min<size_t>(SHARED_PART, shared.bytes - first)};
        if (memcmp(part.start, poison.data(), part.bytes) != 0)
            parts.push_back(part);
    }
    return parts;
}

static void run_grid(const Kernel &kernel, const void *call, dim3 grid, dim3 block)
{
    create_fibers(block.x);
    gridDim = grid;
    blockDim = block;
    wrong_shuffle = settings().wrong_shuffle;
    const Range shared = find_shared_memory(kernel);
    std::vector<Range> used = {shared};
    const uint64_t count = (uint64_t)grid.x * grid.y * grid.z;
    const bool last_first = random_bit();
    running = &kernel;
    running_call = call;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t place = last_first ? count - 1 - i : i;
        blockIdx = {(unsigned)(place % grid.x), (unsigned)(place / grid.x % grid.y),
                    (unsigned)(place / grid.x / grid.y)};
        if (i == 1)
            used = written_parts(shared);
        for (const Range part : used)
            memset(part.start, POISON, part.bytes);
        run_block();
    }
    running = nullptr;
}

cudaError_t launch(const cudaLaunchConfig_t &config, Kernel kernel, const void *call, size_t call_bytes)
{
    const Lock lock(mutex);
    const dim3 grid = config.gridDim, block = config.blockDim;
    cudaFuncAttributes attributes;
    if (cudaError_t error = cudaFuncGetAttributes(&attributes, kernel.address))
        return error;
    if (!grid.x || !grid.y || !grid.z || grid.x > INT32_MAX || grid.y > MAX_GRID_HEIGHT || grid.z > MAX_GRID_HEIGHT)
        return refused(cudaErrorInvalidConfiguration, "a grid is from 1 to 2^31 - 1 by 65535 by 65535");
    if (!block.x || block.x > MAX_THREADS)
        return refused(cudaErrorInvalidConfiguration, "a block has from 1 to 1024 threads");
    if (block.x % WARP || block.y != 1 || block.z != 1 || config.dynamicSmemBytes || config.numAttrs)
        fault("only a row of whole warps, with static shared memory and no attributes, can be launched here");
    counts.launches++;
    return enqueue(config.stream, [=, copy = std::vector<char>((const char *)call, (const char *)call + call_bytes)] {
        if (!settings().dry)
            run_grid(kernel, copy.data(), grid, block);
        return true;
    });
}

} // namespace emulator
