#include "core/compute/device.h"

#include "core/compute/kernels.h"

void device_close(Device *device)
{
    if (device)
        device->kernels->close(device);
}
