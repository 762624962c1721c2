#include "core/compute/device.h"

#include "core/base/memory.h"

void device_close(Device *device)
{
    if (device)
        device->close(device);
}

void device_parallel_for(Device *device, int count, TaskFunction *function, void *context)
{
    if (device->pool)
        pool_run(device->pool, count, function, context);
    else
        for (int task = 0; task < count; task++)
            function(context, task, 0);
}

typedef struct SmallTensors {
    Device *device;
    TensorLoop loop;
    size_t limit;
} SmallTensors;

static void launch_if_small(void *context, int tensor, int thread)
{
    const SmallTensors *small = context;
    const size_t elements = small->loop.elements(small->loop.context, tensor);
    if (elements > 0 && elements <= small->limit)
        small->loop.launch(small->loop.context, tensor, small->device->subdevices[thread]);
}

/* A small tensor is too short to give each thread a task, and is no more than twice a thread's share of them all. */
void device_for_tensors(Device *device, TensorLoop loop)
{
    enum { ELEMENTS_PER_TASK = 1 << 14 };
    const size_t threads = device->subdevice_count;
    size_t total = 0;
    for (int tensor = 0; tensor < loop.count; tensor++)
        total += loop.elements(loop.context, tensor);
    SmallTensors small = {device, loop, threads ? MIN(threads * ELEMENTS_PER_TASK, 2 * total / threads) : 0};
    for (int tensor = 0; tensor < loop.count; tensor++)
        if (loop.elements(loop.context, tensor) > small.limit)
            loop.launch(loop.context, tensor, device);
    device_parallel_for(device, loop.count, launch_if_small, &small);
}
