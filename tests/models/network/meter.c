#include "tests/models/network/meter.h"

#include "core/base/memory.h"
#include "tests/support/support.h"

#include <stdlib.h>

Meter meter;
static const Kernels *real;
static Kernels wrapped;

static void *allocate(Device *device, size_t bytes)
{
    if (++meter.allocations >= meter.failing && meter.failing)
        return NULL;
    void *memory = real->allocate(device, bytes), *nans = memset(mem_alloc(bytes, 1), 0xff, bytes);
    expect(memory, "out of memory");
    real->upload(device, memory, nans, bytes);
    free(nans);
    meter.live++;
    return memory;
}

static void release(Device *device, void *memory)
{
    meter.live -= memory != NULL;
    real->release(device, memory);
}

Device *meter_open(void)
{
    Error err;
    Device *device = device_open_cpu(1, &err);
    expect_ok(device, &err);
    meter = (Meter){0};
    real = device->kernels;
    wrapped = *real;
    wrapped.allocate = allocate;
    wrapped.release = release;
    device->kernels = &wrapped;
    return device;
}

void meter_close(Device *device)
{
    device_close(device);
    assert_int_equal(meter.live, 0);
}

void *fetch(Device *device, const void *memory, size_t bytes)
{
    Error err;
    void *host = mem_alloc(bytes, 1);
    device->kernels->download(device, host, memory, bytes);
    expect_ok(device->kernels->wait(device, &err), &err);
    return host;
}
