#include "models/lanes.h"

#include "core/memory.h"

#include <stdlib.h>

/* Every lane reads all of the weights. That costs little while they stay in the cache. From memory, it takes about as
 * long as multiplying STREAMING_ROWS by them does. */
enum { CACHED_BYTES = 4 << 20, CACHED_ROWS = 6, STREAMING_ROWS = 32 };

typedef struct Lane {
    Pass pass;
    int first, end;
    bool ok;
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
    Share *share;
    const void *context;
} Run;

static void run_lane(void *context, int task, int thread)
{
    (void)thread;
    const Run *run = context;
    Lane *lane = &run->lanes[task];
    pass_begin(&lane->pass, false, 0);
    if (lane->first < lane->end)
        run->share(&lane->pass, run->context, lane->first, lane->end);
    lane->ok = pass_finish(&lane->pass, &lane->err);
}

bool lanes_run(Lanes *lanes, Pass *whole, int count, const int32_t *offsets, Share *share, const void *context,
               Error *err)
{
    const int rows = offsets ? offsets[count] : count, used = lanes_for(lanes, count, rows);
    if (used == 0)
        share(whole, context, 0, count);
    for (int i = 0, item = 0; i < used; i++) {
        /* An item goes to the lane that its middle falls in. */
        const int64_t twice_bound = 2 * (int64_t)rows * (i + 1) / used;
        lanes->items[i].first = item;
        while (item < count && (offsets ? offsets[item] + offsets[item + 1] : 2 * item + 1) <= twice_bound)
            item++;
        lanes->items[i].end = item;
    }
    if (used > 0)
        device_share_out(whole->device, used, run_lane, &(Run){lanes->items, share, context});
    bool ok = pass_finish(whole, err);
    for (int i = 0; i < used && ok; i++) {
        ok = lanes->items[i].ok;
        if (!ok)
            *err = lanes->items[i].err;
    }
    return ok;
}
