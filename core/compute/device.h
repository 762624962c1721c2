/* A device, the CPU or one GPU: where tensors live and kernels run. */
#pragma once

#include "core/base/error.h"
#include "core/base/threads.h"
#include "core/compute/matrix.h"

typedef struct Device {
    const struct Kernels *kernels; /* see kernels.h */
    const char *name;
    DataType training_type; /* the fastest type that is safe to multiply in; float32 works everywhere */
    size_t memory;          /* bytes */
    bool is_gpu;
    int gpu;               /* its number, if it is one */
    bool uses_host_memory; /* so the host can read and write its tensors in place, or map them from a file */
    ThreadPool *pool;      /* a CPU's; otherwise NULL */
    /* A CPU with several threads has a subdevice for each, which shares its memory and runs on the calling thread. */
    int subdevice_count;
    struct Device **subdevices;
    void (*close)(struct Device *);
} Device;

/* Whether the device multiplies in this type. Every GPU has fp16, which trains only with a scaled loss, and
 * every CPU has int8. */
static inline bool device_has_type(const Device *device, DataType type)
{
    return type == TYPE_F32 || type == device->training_type || type == (device->is_gpu ? TYPE_F16 : TYPE_INT8);
}

/* With the best instruction set that the processor has and FERRY_ISA allows. 0 threads means all usable cores. */
Device *device_open_cpu(int threads, Error *err);
/* Loads and describes OpenBLAS, if it does this CPU's float32 products in training. Otherwise NULL, with an error only
 * if it should do them but cannot be loaded. */
const char *device_openblas(const Device *cpu, Error *err);
void device_close(Device *device);
/* Runs host tasks on the device's threads, as pool_run does, or else in order on the calling thread. A task may launch
 * kernels on the subdevice of its thread. */
void device_parallel_for(Device *device, int count, TaskFunction *function, void *context);

/* The same work on each of several tensors. */
typedef struct TensorLoop {
    const void *context;
    int count;
    size_t (*elements)(const void *context, int tensor); /* 0 leaves the tensor out */
    void (*launch)(const void *context, int tensor, Device *device);
} TensorLoop;

/* Gives a large tensor the whole device, and runs the small ones side by side on its subdevices. */
void device_for_tensors(Device *device, TensorLoop loop);
