#include "core/compute/device.h"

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
