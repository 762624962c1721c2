/* A CPU device whose allocations are counted, start out as NaN, and can be made to fail. One at a time. */
#pragma once

#include "core/compute/kernels.h"

typedef struct Meter {
    int allocations, live;
    int failing; /* allocations fail from this one on, counted from 1; 0 for never */
} Meter;

extern Meter meter;

Device *meter_open(void);
/* Fails the test if any memory has not been released. */
void meter_close(Device *device);

/* A copy of device memory, to be freed. */
void *fetch(Device *device, const void *memory, size_t bytes);
