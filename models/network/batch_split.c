#include "models/network/batch_split.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

#include <math.h>

/* Every thread reads all of the weights. That costs little while they stay in the cache. From memory, it takes about as
 * long as multiplying STREAMING_ROWS by them does. */
enum { CACHED_BYTES = 4 << 20, CACHED_ROWS = 6, STREAMING_ROWS = 32 };

/* More rows than this at a time would take more memory, and be no faster. */
enum { MAX_PART_ROWS = 192 };

/* Cores differ: laptops have two kinds, and virtual ones slow down beside a busy neighbour. So each thread gets rows in
 * proportion to its speed, an exponential moving average with this gain. The speed has a floor, since a thread that got
 * no rows could never be measured again. */
static const double SPEED_GAIN = 0.2, MIN_SPEED = 0.25;

typedef struct SplitThread {
    Pass pass;
    double speed; /* relative to the mean */
    /* In the current run */
    double seconds;
    int rows;
    bool failed;
    Error err;
} SplitThread;

BatchSplit batch_split_create(Device *device, DataType precision, size_t weight_bytes)
{
    const bool cached = weight_bytes <= CACHED_BYTES;
    BatchSplit split = {mem_alloc(device->subdevice_count + 1, sizeof(SplitThread)), device->subdevice_count,
                        cached ? CACHED_ROWS : STREAMING_ROWS, cached};
    for (int i = 0; i < split.count; i++)
        split.threads[i] = (SplitThread){pass_create(device->subdevices[i], precision), .speed = 1};
    return split;
}

void batch_split_free(BatchSplit *split)
{
    for (int i = 0; i < split->count; i++)
        pass_free(&split->threads[i].pass);
    free(split->threads);
}

/* How many threads to split over, or 0 to keep the batch whole. */
static int threads_to_use(const BatchSplit *split, int items, int rows)
{
    const int worthwhile = MIN(items, rows / split->min_rows);
    if (worthwhile >= split->count)
        return split->count;
    return split->can_idle ? MAX(worthwhile, 1) : 0;
}

/* The number of parts: equally many for each thread, and none over MAX_PART_ROWS, even the fastest thread's. */
static int parts_for(const BatchSplit *split, int rows, int used)
{
    double fastest = 1;
    for (int i = 0; i < split->count; i++)
        fastest = MAX(fastest, split->threads[i].speed);
    return ROUND_UP((int)ceil(rows * fastest / MAX_PART_ROWS), used);
}

typedef struct Run {
    SplitThread *threads;
    int count, rows, parts;
    int parts_per_thread; /* 0 unless every thread takes part */
    const int32_t *offsets;
    PartFunction *function;
    const void *context;
} Run;

/* The total weight of the parts before this one. A part's weight is the speed of the thread that starts with it. */
static double speed_before(const Run *run, int part)
{
    double sum = 0;
    for (int i = 0; i < part; i++)
        sum += run->parts_per_thread ? run->threads[i / run->parts_per_thread].speed : 1;
    return sum;
}

/* An item goes to the part that its middle falls in. */
static int first_item(const Run *run, int part)
{
    const int row = (int)lround(run->rows * (speed_before(run, part) / speed_before(run, run->parts)));
    if (!run->offsets)
        return row;
    int item = 0;
    while (item < run->count && run->offsets[item] + run->offsets[item + 1] <= 2 * row)
        item++;
    return item;
}

static void run_part(void *context, int part, int thread_index)
{
    const Run *run = context;
    SplitThread *thread = &run->threads[thread_index];
    const int first = first_item(run, part), end = first_item(run, part + 1);
    if (first == end || thread->failed)
        return;
    const double start = clock_seconds();
    pass_begin(&thread->pass, false, 0);
    run->function(&thread->pass, run->context, first, end);
    thread->failed = !pass_finish(&thread->pass, &thread->err);
    thread->seconds += clock_seconds() - start;
    thread->rows += run->offsets ? run->offsets[end] - run->offsets[first] : end - first;
}

static void update_speeds(BatchSplit *split)
{
    SplitThread *const end = split->threads + split->count;
    double mean = 0;
    bool all_worked = true;
    for (const SplitThread *thread = split->threads; thread < end; thread++) {
        all_worked &= thread->seconds > 0;
        mean += all_worked ? thread->rows / thread->seconds / split->count : 0;
    }
    for (SplitThread *thread = split->threads; thread < end; thread++) {
        if (all_worked)
            thread->speed += SPEED_GAIN * (MAX(thread->rows / thread->seconds / mean, MIN_SPEED) - thread->speed);
        thread->seconds = 0;
        thread->rows = 0;
    }
}

bool batch_split_run(BatchSplit *split, Pass *whole, int count, const int32_t *offsets, PartFunction *function,
                     const void *context, Error *err)
{
    const int rows = offsets ? offsets[count] : count, used = threads_to_use(split, count, rows);
    if (used == 0) {
        function(whole, context, 0, count);
    } else {
        const int parts = parts_for(split, rows, used);
        Run run = {split->threads, count,    rows,   parts, used == split->count ? parts / used : 0,
                   offsets,        function, context};
        device_parallel_for(whole->device, parts, run_part, &run);
        update_speeds(split);
    }
    bool ok = pass_finish(whole, err);
    for (SplitThread *thread = split->threads; thread < split->threads + split->count; thread++) {
        if (thread->failed)
            *err = thread->err;
        ok &= !thread->failed;
        thread->failed = false;
    }
    return ok;
}
