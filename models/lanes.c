#include "models/lanes.h"

#include "core/memory.h"

#include <stdlib.h>

/* Every lane reads all of the weights. That costs little while they stay in the cache. From memory, it takes about as
 * long as multiplying STREAMING_ROWS by them does. */
enum { CACHED_BYTES = 4 << 20, CACHED_ROWS = 6, STREAMING_ROWS = 32 };

/* More rows than this at a time would take more memory, and be no faster. */
enum { MOST_ROWS = 192 };

typedef struct Lane {
    Pass pass;
    bool failed;
    Error err;
} Lane;

Lanes lanes_create(Device *device, DataType precision, size_t weight_bytes)
{
    const bool cached = weight_bytes <= CACHED_BYTES;
    Lanes lanes = {mem_alloc(device->lane_count + 1, sizeof(Lane)), device->lane_count,
                   cached ? CACHED_ROWS : STREAMING_ROWS, cached};
    for (int i = 0; i < lanes.count; i++)
        lanes.items[i].pass = pass_create(device->lanes[i], precision);
    return lanes;
}

void lanes_free(Lanes *lanes)
{
    for (int i = 0; i < lanes->count; i++)
        pass_free(&lanes->items[i].pass);
    free(lanes->items);
}

/* How many lanes to use, or 0. */
static int lanes_for(const Lanes *lanes, int items, int rows)
{
    const int worthwhile = MIN(items, rows / lanes->fewest_rows);
    if (worthwhile >= lanes->count)
        return lanes->count;
    return lanes->can_idle ? MAX(worthwhile, 1) : 0;
}

typedef struct Run {
    Lane *lanes;
    int count, rows, parts;
    const int32_t *offsets;
    Share *share;
    const void *context;
} Run;

/* An item goes to the part that its middle falls in. */
static int first_item(const Run *run, int part)
{
    const int row = (int)((int64_t)run->rows * part / run->parts);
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
    pass_begin(&lane->pass, false, 0);
    run->share(&lane->pass, run->context, first, end);
    lane->failed = !pass_finish(&lane->pass, &lane->err);
}

bool lanes_run(Lanes *lanes, Pass *whole, int count, const int32_t *offsets, Share *share, const void *context,
               Error *err)
{
    const int rows = offsets ? offsets[count] : count, used = lanes_for(lanes, count, rows);
    if (used == 0) {
        share(whole, context, 0, count);
    } else {
        Run run = {lanes->items, count, rows, ROUND_UP(DIVIDE_UP(rows, MOST_ROWS), used), offsets, share, context};
        device_share_out(whole->device, run.parts, run_part, &run);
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
