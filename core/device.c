#include "core/device.h"

#include "core/kernels.h"

void device_close(Device *device)
{
    if (device)
        device->kernels->close(device);
}
