/* Where tensors live and kernels run. */
#pragma once

#include "core/error.h"

#include <stddef.h>

typedef enum DataType { TYPE_F32, TYPE_BF16, TYPE_F16 } DataType;

typedef struct Device {
    const struct Kernels *kernels;
    const char *name;
    DataType training_type; /* the fastest type that is safe to multiply in; float32 works everywhere */
    size_t memory;          /* bytes */
    bool is_card;
    int card; /* its number, if it is one */
} Device;

static inline const char *type_name(DataType type)
{
    return type == TYPE_F32 ? "fp32" : type == TYPE_BF16 ? "bf16" : "fp16";
}

/* Whether the device multiplies in this type. Every card has fp16, which trains only with a scaled loss. */
static inline bool device_has_type(const Device *device, DataType type)
{
    return type == TYPE_F32 || type == device->training_type || (type == TYPE_F16 && device->is_card);
}

/* With the best instruction set that the processor has and FERRY_ISA allows. 0 threads means all usable cores. */
Device *device_open_cpu(int threads, Error *err);
void device_close(Device *device);
