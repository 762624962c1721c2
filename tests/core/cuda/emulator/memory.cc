/* Device memory, which starts as NaN, ends at a guard and is closed to the host; pinned memory; and copies. */
#include "tests/core/cuda/emulator/emulator.h"

#include "core/base/memory.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace emulator
{

enum { ALIGNMENT = 256, GUARD = 1 << 20, LARGE_PAGE = 2 << 20 };

/* The pages lie between two guards, and end as soon after the memory as its alignment allows. */
struct Allocation {
    char *memory, *pages;
    size_t bytes, page_bytes;
    int gpu;
};

using Allocations = std::map<const char *, Allocation>;

static Allocations device_memory, pinned_memory;
static bool memory_is_open;
static struct sigaction earlier_actions[NSIG];

static bool holds(const Allocation &allocation, const char *memory, size_t bytes)
{
    return memory >= allocation.memory && bytes <= allocation.bytes &&
           (size_t)(memory - allocation.memory) <= allocation.bytes - bytes;
}

static const Allocation *find(const Allocations &allocations, const void *memory, size_t bytes)
{
    auto after = allocations.upper_bound((const char *)memory);
    if (after == allocations.begin())
        return nullptr;
    const Allocation &allocation = std::prev(after)->second;
    return holds(allocation, (const char *)memory, bytes) ? &allocation : nullptr;
}

bool on_gpu(const void *memory, size_t bytes)
{
    const Allocation *allocation = find(device_memory, memory, bytes);
    return allocation && allocation->gpu == current_gpu();
}

static void protect(const Allocation &allocation, bool open)
{
    if (mprotect(allocation.pages, allocation.page_bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE) != 0)
        fault("the host cannot protect device memory");
}

void open_memory(bool open)
{
    if (std::exchange(memory_is_open, open) != open && !settings().dry)
        for (const auto &entry : device_memory)
            protect(entry.second, open);
}

/* SIGILL and SIGTRAP come from the checks that the module is compiled with. */
static void explain_signal(int signal, siginfo_t *info, void * /* context */)
{
    const char *address = (const char *)info->si_addr;
    if (signal != SIGSEGV && memory_is_open)
        fault("a misaligned access, or an index beyond an array");
    for (const auto &[memory, allocation] : device_memory) {
        if (address < allocation.pages - GUARD || address >= allocation.pages + allocation.page_bytes + GUARD)
            continue;
        if (!memory_is_open)
            fault("the host touched device memory");
        fault("out of bounds: byte %td of an allocation of %zu", address - memory, allocation.bytes);
    }
    if (memory_is_open)
        fault("out of bounds: %p is in no allocation", info->si_addr);
    sigaction(signal, &earlier_actions[signal], nullptr); /* the instruction will fail again */
}

/* Called at each allocation, because cmocka sets its own handlers for each test. */
static void catch_signals()
{
    struct sigaction action = {}, earlier = {};
    action.sa_sigaction = explain_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (int signal : {SIGSEGV, SIGILL, SIGTRAP})
        if (sigaction(signal, &action, &earlier) == 0 && earlier.sa_sigaction != explain_signal)
            earlier_actions[signal] = earlier;
}

/* What an allocation takes from the GPU: a large one is whole pages. */
static size_t footprint(size_t bytes)
{
    return ROUND_UP(bytes, bytes > LARGE_PAGE / 2 ? LARGE_PAGE : 2 * ALIGNMENT);
}

static size_t used_memory()
{
    size_t used = 0;
    for (const auto &entry : device_memory)
        used += entry.second.gpu == current_gpu() ? footprint(entry.second.bytes) : 0;
    return used;
}

static cudaError_t allocate(Allocations &allocations, void **memory, size_t bytes)
{
    *memory = nullptr;
    if (!bytes)
        return cudaSuccess;
    const size_t page_bytes = ROUND_UP(bytes, (size_t)getpagesize());
    void *mapping =
        mmap(nullptr, page_bytes + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return set_last_error(cudaErrorMemoryAllocation);
    char *pages = (char *)mapping + GUARD;
    const Allocation allocation = {pages + page_bytes - ROUND_UP(bytes, ALIGNMENT), pages, bytes, page_bytes,
                                   current_gpu()};
    const bool pinned = &allocations == &pinned_memory;
    if (pinned || !settings().dry) {
        protect(allocation, true);
        madvise(pages, page_bytes, MADV_HUGEPAGE); /* advice only */
        memset(pages, POISON, page_bytes);
        protect(allocation, pinned);
    }
    allocations[allocation.memory] = allocation;
    *memory = allocation.memory;
    counts.allocations++;
    return cudaSuccess;
}

static void check_margins(const Allocation &allocation)
{
    const auto is_poison = [](char byte) { return byte == (char)POISON; };
    protect(allocation, true);
    if (!std::all_of(allocation.pages, allocation.memory, is_poison) ||
        !std::all_of(allocation.memory + allocation.bytes, allocation.pages + allocation.page_bytes, is_poison))
        fault("out of bounds: something was written beside an allocation of %zu bytes", allocation.bytes);
}

/* Freeing waits for the whole GPU. */
static cudaError_t release(Allocations &allocations, void *memory, const char *call)
{
    Lock lock(mutex);
    if (!memory)
        return availability();
    if (!allocations.count((const char *)memory))
        return refused(cudaErrorInvalidValue, "only the start of a live allocation can be freed");
    finish_all(lock, call);
    const Allocation allocation = allocations.extract((const char *)memory).mapped();
    if (!settings().dry)
        check_margins(allocation);
    munmap(allocation.pages - GUARD, allocation.page_bytes + 2 * GUARD);
    return cudaSuccess;
}

/* With FERRY_EMU_DRY, the GPU stores nothing and returns zeros. */
static Work copying(void *to, const void *from, size_t bytes, cudaMemcpyKind kind)
{
    return [=] {
        if (!settings().dry)
            memcpy(to, from, bytes);
        else if (kind == cudaMemcpyDeviceToHost)
            memset(to, 0, bytes);
        return true;
    };
}

/* Memory that is not pinned is read before the call returns. */
static Work uploading_a_copy(void *to, const void *from, size_t bytes)
{
    return [to, copy = std::string((const char *)from, bytes)] {
        return copying(to, copy.data(), copy.size(), cudaMemcpyHostToDevice)();
    };
}

static const char *copy_fault(const char *to, const char *from, size_t bytes, cudaMemcpyKind kind)
{
    for (auto [memory, is_host] :
         {std::pair(to, kind == cudaMemcpyDeviceToHost), {from, kind == cudaMemcpyHostToDevice}}) {
        if (is_host ? find(device_memory, memory, 1) != nullptr : !on_gpu(memory, bytes))
            return "a copy must go the way that it says, and stay within one allocation";
        if (find(pinned_memory, memory, 1) && !find(pinned_memory, memory, bytes))
            return "a copy must stay within its pinned memory";
    }
    return to < from + bytes && from < to + bytes ? "a copy's two ranges must not overlap" : nullptr;
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    const Lock lock(mutex);
    *total = settings().memory;
    *free = *total - used_memory();
    return availability();
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    const Lock lock(mutex);
    if (cudaError_t error = availability())
        return error;
    const size_t needed = used_memory() + footprint(bytes);
    if (bytes > settings().memory || needed > settings().memory)
        return set_last_error(cudaErrorMemoryAllocation);
    counts.peak_memory = std::max(counts.peak_memory, needed);
    catch_signals();
    return allocate(device_memory, memory, bytes);
}

cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    const Lock lock(mutex);
    if (cudaError_t error = availability())
        return error;
    return allocate(pinned_memory, memory, bytes);
}

cudaError_t cudaFree(void *memory)
{
    return release(device_memory, memory, __func__);
}

cudaError_t cudaFreeHost(void *memory)
{
    return release(pinned_memory, memory, __func__);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream)
{
    Lock lock(mutex);
    if (!bytes)
        return cudaSuccess;
    if (const char *rule = copy_fault((const char *)to, (const char *)from, bytes, kind))
        return refused(cudaErrorInvalidValue, rule);
    counts.copies++;
    counts.bytes_up += kind == cudaMemcpyHostToDevice ? bytes : 0;
    counts.bytes_down += kind == cudaMemcpyDeviceToHost ? bytes : 0;
    if (kind == cudaMemcpyHostToDevice && !find(pinned_memory, from, bytes))
        return enqueue(stream, uploading_a_copy(to, from, bytes));
    if (cudaError_t error = enqueue(stream, copying(to, from, bytes, kind)))
        return error;
    const bool blocks = kind == cudaMemcpyDeviceToHost && !find(pinned_memory, to, bytes);
    return blocks ? finish(stream, lock, __func__) : cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream)
{
    const Lock lock(mutex);
    if (!bytes)
        return cudaSuccess;
    if (!on_gpu(memory, bytes))
        return refused(cudaErrorInvalidValue, "a memset must stay within one allocation");
    counts.copies++;
    return enqueue(stream, [=] {
        if (!settings().dry)
            memset(memory, value, bytes);
        return true;
    });
}
