/* Where tensors live and kernels run. */
#pragma once

#include "core/base/error.h"
#include "core/base/threads.h"

#include <stddef.h>

/* Only weights that are not trained can be int8. What passes between them is then float32. */
typedef enum DataType { TYPE_F32, TYPE_BF16, TYPE_F16, TYPE_INT8 } DataType;

typedef struct Device {
    const struct Kernels *kernels;
    const char *name;
    DataType training_type; /* the fastest type that is safe to multiply in; float32 works everywhere */
    size_t memory;          /* bytes */
    bool is_gpu;
    int gpu; /* its number, if it is one */
    /* A CPU with several threads has as many lanes: devices that share its memory, and work on the calling thread. */
    int lane_count;
    struct Device **lanes;
} Device;

static inline const char *type_name(DataType type)
{
    return type == TYPE_F32 ? "fp32" : type == TYPE_BF16 ? "bf16" : type == TYPE_F16 ? "fp16" : "int8";
}

/* Whether the device multiplies in this type. Every GPU has fp16, which trains only with a scaled loss, and
 * every CPU has int8. */
static inline bool device_has_type(const Device *device, DataType type)
{
    return type == TYPE_F32 || type == device->training_type || type == (device->is_gpu ? TYPE_F16 : TYPE_INT8);
}

/* With the best instruction set that the processor has and FERRY_ISA allows. 0 threads means all usable cores. */
Device *device_open_cpu(int threads, Error *err);
void device_close(Device *device);
/* Runs tasks on a CPU's threads, as pool_run does. Each may launch kernels on the lane of its thread. */
void device_share_out(Device *device, int count, TaskFunction *function, void *context);
