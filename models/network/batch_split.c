#include "models/network/batch_split.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Every lane reads all of the weights. That costs little while they stay in the cache. From memory, it takes about as
 * long as multiplying STREAMING_ROWS by them does. */
enum { CACHED_BYTES = 4 << 20, CACHED_ROWS = 6, STREAMING_ROWS = 32 };

/* More rows than this at a time would take more memory, and be no faster. */
enum { MOST_ROWS = 192 };

/* Cores differ: laptops have two kinds, and a cloud's slow down beside a busy neighbour. So rows are dealt in
 * proportion to each lane's pace, which moves this much of the way to what the last run showed. It has a floor,
 * since a lane that got no rows could never show that it is fast again. */
static const double PACE_GAIN = 0.2, SLOWEST_PACE = 0.25;

typedef struct Lane {
    Pass pass;
    double pace; /* relative to the lanes' mean */
    /* In the current run */
    double seconds;
    int rows;
    bool failed;
    Error err;
} Lane;

BatchSplit batch_split_create(Device *device, DataType precision, size_t weight_bytes)
{
    const bool cached = weight_bytes <= CACHED_BYTES;
    BatchSplit lanes = {mem_alloc(device->subdevice_count + 1, sizeof(Lane)), device->subdevice_count,
                        cached ? CACHED_ROWS : STREAMING_ROWS, cached};
    for (int i = 0; i < lanes.count; i++)
        lanes.items[i] = (Lane){pass_create(device->subdevices[i], precision), .pace = 1};
    return lanes;
}

void batch_split_free(BatchSplit *lanes)
{
    for (int i = 0; i < lanes->count; i++)
        pass_free(&lanes->items[i].pass);
    free(lanes->items);
}

/* How many lanes to use, or 0. */
static int batch_split_count(const BatchSplit *lanes, int items, int rows)
{
    const int worthwhile = MIN(items, rows / lanes->fewest_rows);
    if (worthwhile >= lanes->count)
        return lanes->count;
    return lanes->can_idle ? MAX(worthwhile, 1) : 0;
}

/* As many for each lane, and none over MOST_ROWS, even the fastest lane's. */
static int parts_for(const BatchSplit *lanes, int rows, int used)
{
    double fastest = 1;
    for (int i = 0; i < lanes->count; i++)
        fastest = MAX(fastest, lanes->items[i].pace);
    return ROUND_UP((int)ceil(rows * fastest / MOST_ROWS), used);
}

typedef struct Run {
    Lane *lanes;
    int count, rows, parts;
    int parts_per_lane; /* 0 unless every lane takes part */
    const int32_t *offsets;
    Share *share;
    const void *context;
} Run;

/* The weight of the parts before this one. Each weighs the pace of the lane that pool_run first gives it to. */
static double pace_before(const Run *run, int part)
{
    double sum = 0;
    for (int i = 0; i < part; i++)
        sum += run->parts_per_lane ? run->lanes[i / run->parts_per_lane].pace : 1;
    return sum;
}

/* An item goes to the part that its middle falls in. */
static int first_item(const Run *run, int part)
{
    const int row = (int)lround(run->rows * (pace_before(run, part) / pace_before(run, run->parts)));
    if (!run->offsets)
        return row;
    int item = 0;
    while (item < run->count && run->offsets[item] + run->offsets[item + 1] <= 2 * row)
        item++;
    return item;
}

static void run_part(void *context, int part, int thread)
{
    const Run *run = context;
    Lane *lane = &run->lanes[thread];
    const int first = first_item(run, part), end = first_item(run, part + 1);
    if (first == end || lane->failed)
        return;
    const double start = clock_seconds();
    pass_begin(&lane->pass, false, 0);
    run->share(&lane->pass, run->context, first, end);
    lane->failed = !pass_finish(&lane->pass, &lane->err);
    lane->seconds += clock_seconds() - start;
    lane->rows += run->offsets ? run->offsets[end] - run->offsets[first] : end - first;
}

static void learn_paces(BatchSplit *lanes)
{
    Lane *const end = lanes->items + lanes->count;
    double mean = 0;
    bool all_worked = true;
    for (const Lane *lane = lanes->items; lane < end; lane++) {
        all_worked &= lane->seconds > 0;
        mean += all_worked ? lane->rows / lane->seconds / lanes->count : 0;
    }
    for (Lane *lane = lanes->items; lane < end; lane++) {
        if (all_worked)
            lane->pace += PACE_GAIN * (MAX(lane->rows / lane->seconds / mean, SLOWEST_PACE) - lane->pace);
        lane->seconds = 0;
        lane->rows = 0;
    }
}

bool batch_split_run(BatchSplit *lanes, Pass *whole, int count, const int32_t *offsets, Share *share,
                     const void *context, Error *err)
{
    const int rows = offsets ? offsets[count] : count, used = batch_split_count(lanes, count, rows);
    if (used == 0) {
        share(whole, context, 0, count);
    } else {
        const int parts = parts_for(lanes, rows, used);
        Run run = {lanes->items, count, rows, parts, used == lanes->count ? parts / used : 0, offsets, share, context};
        device_parallel_for(whole->device, parts, run_part, &run);
        learn_paces(lanes);
    }
    bool ok = pass_finish(whole, err);
    for (Lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++) {
        if (lane->failed)
            *err = lane->err;
        ok &= !lane->failed;
        lane->failed = false;
    }
    return ok;
}
