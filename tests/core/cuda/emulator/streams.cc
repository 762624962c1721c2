/* Streams and events, run in the most adversarial order that CUDA's rules allow.
 *
 * Nothing runs until the host waits, and then only what it waits for, so a result that is used without a wait is not
 * there yet. Within that, work that a stream awaits runs before the stream's own earlier work, so memory that another
 * stream overwrites without waiting is already overwritten. */
#include "tests/core/cuda/emulator/emulator.h"

#include <cstdio>
#include <deque>
#include <memory>
#include <set>
#include <unistd.h>

namespace emulator
{

/* Reached when the first `position` items of a stream's work are done. */
struct StreamPosition {
    std::shared_ptr<struct Queue> queue;
    size_t position;
};

struct Queue {
    std::deque<Work> work;
    std::deque<std::pair<size_t, StreamPosition>> awaited; /* each with the position of the work that it holds up */
    size_t done = 0;
};

} // namespace emulator

struct CUstream_st {
    int gpu;
    std::shared_ptr<emulator::Queue> queue;
    bool queried;
};

struct CUevent_st {
    int gpu;
    emulator::StreamPosition mark;
    bool queried;
};

namespace emulator
{

/* As on a GPU, a launch waits while the stream's queue is full. Else a host that never waits could queue up minutes of
 * work in a moment. */
enum { QUEUE_CAPACITY = 2048 };

Counts counts;

static std::set<cudaStream_t> streams;
static std::set<cudaEvent_t> events;

static bool is_reached(const StreamPosition &mark)
{
    return !mark.queue || mark.queue->done >= mark.position;
}

static StreamPosition end_of(cudaStream_t stream)
{
    return {stream->queue, stream->queue->done + stream->queue->work.size()};
}

/* False if it is held up by another process. */
static bool run_to(const StreamPosition &mark)
{
    while (!is_reached(mark)) {
        Queue &queue = *mark.queue;
        if (!queue.awaited.empty() && queue.awaited.front().first < mark.position) {
            const auto [position, awaited] = queue.awaited.front();
            if (run_to(awaited)) {
                queue.awaited.pop_front();
                continue;
            }
            if (queue.done == position)
                return false;
        }
        open_memory(true);
        if (!queue.work.front()())
            return false;
        queue.work.pop_front();
        queue.done++;
    }
    return true;
}

static bool try_to_reach(const StreamPosition &mark)
{
    const bool reached = run_to(mark);
    open_memory(false);
    return reached;
}

static void count_wait(const char *call)
{
    FILE *file = settings().counts_path.empty() ? nullptr : fopen(settings().counts_path.c_str(), "a");
    if (file) {
        if (ftell(file) == 0)
            fputs("wait\tlaunches\tgemms\tcopies\tcollectives\tallocations\tbytes_up\tbytes_down\tpeak_memory\n", file);
        fprintf(file, "%s\t%zu\t%zu\t%zu\t%zu\t%zu\t%zu\t%zu\t%zu\n", call, counts.launches, counts.gemms,
                counts.copies, counts.collectives, counts.allocations, counts.bytes_up, counts.bytes_down,
                counts.peak_memory);
    }
    if (!settings().counts_path.empty() && (!file || fclose(file) != 0))
        fault("cannot write %s", settings().counts_path.c_str());
    counts = {0, 0, 0, 0, 0, 0, 0, counts.peak_memory};
}

/* As on a GPU, this never returns if a peer is lost, unless another thread aborts the collective. */
static void wait_for(const std::vector<StreamPosition> &marks, Lock &lock, const char *call)
{
    bool waited = false;
    for (const StreamPosition &mark : marks) {
        waited |= !is_reached(mark);
        while (!try_to_reach(mark)) {
            lock.unlock();
            usleep(200);
            lock.lock();
        }
    }
    if (waited)
        count_wait(call);
}

/* The first query says "not ready". A second one counts as a wait. */
static cudaError_t query(const StreamPosition &mark, bool *queried, const char *call)
{
    if (!is_reached(mark)) {
        if (!std::exchange(*queried, true) || !try_to_reach(mark))
            return cudaErrorNotReady;
        count_wait(call);
    }
    *queried = false;
    return cudaSuccess;
}

static cudaError_t bad_handle()
{
    return refused(cudaErrorInvalidResourceHandle,
                   "a stream or an event is missing, destroyed or another GPU's; there is no default stream here");
}

cudaError_t enqueue(cudaStream_t stream, Work work)
{
    if (!streams.count(stream) || stream->gpu != current_gpu())
        return bad_handle();
    stream->queue->work.push_back(std::move(work));
    if (stream->queue->work.size() >= QUEUE_CAPACITY)
        try_to_reach({stream->queue, stream->queue->done + QUEUE_CAPACITY / 2});
    return cudaSuccess;
}

void advance(cudaStream_t stream)
{
    if (streams.count(stream))
        try_to_reach(end_of(stream));
}

cudaError_t finish(cudaStream_t stream, Lock &lock, const char *call)
{
    if (!streams.count(stream))
        return bad_handle();
    wait_for({end_of(stream)}, lock, call);
    return cudaSuccess;
}

void finish_all(Lock &lock, const char *call)
{
    std::vector<StreamPosition> ends;
    for (cudaStream_t stream : streams)
        if (stream->gpu == current_gpu())
            ends.push_back(end_of(stream));
    wait_for(ends, lock, call);
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    const Lock lock(mutex);
    if (cudaError_t error = availability())
        return error;
    if (flags > cudaStreamNonBlocking)
        return refused(cudaErrorInvalidValue, "a stream has no such flag");
    streams.insert(*stream = new CUstream_st{current_gpu(), std::make_shared<Queue>(), false});
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -5;
    return availability();
}

/* A priority is a hint, and promises no order. */
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int /* priority */)
{
    return cudaStreamCreateWithFlags(stream, flags);
}

/* Its work still gets done. */
cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    const Lock lock(mutex);
    advance(stream);
    if (!streams.erase(stream))
        return bad_handle();
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    Lock lock(mutex);
    return finish(stream, lock, __func__);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    const Lock lock(mutex);
    return streams.count(stream) ? query(end_of(stream), &stream->queried, __func__) : bad_handle();
}

/* It waits for the record that is the latest now, whatever becomes of the event. */
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    const Lock lock(mutex);
    if (!streams.count(stream) || !events.count(event))
        return bad_handle();
    if (flags)
        return refused(cudaErrorInvalidValue, "outside a graph, a wait has no flags");
    if (!is_reached(event->mark) && event->mark.queue != stream->queue) {
        stream->queue->awaited.emplace_back(end_of(stream).position, event->mark);
        stream->queue->work.emplace_back([] { return true; });
    }
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    const Lock lock(mutex);
    if (cudaError_t error = availability())
        return error;
    if (flags & ~(cudaEventBlockingSync | cudaEventDisableTiming))
        return refused(cudaErrorInvalidValue, "an event has no such flag");
    events.insert(*event = new CUevent_st{current_gpu(), {}, false});
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    const Lock lock(mutex);
    if (!events.erase(event))
        return bad_handle();
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    const Lock lock(mutex);
    if (!streams.count(stream) || !events.count(event) || event->gpu != stream->gpu)
        return bad_handle();
    *event = {event->gpu, end_of(stream), false};
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    Lock lock(mutex);
    if (!events.count(event))
        return bad_handle();
    wait_for({event->mark}, lock, __func__);
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    const Lock lock(mutex);
    return events.count(event) ? query(event->mark, &event->queried, __func__) : bad_handle();
}
