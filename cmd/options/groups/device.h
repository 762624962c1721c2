/* The options that say where a model runs, with OpenNMT-py's meanings. */
#pragma once

#include "cmd/options/option.h"
#include "core/compute/device.h"

enum { NO_GPU = -1 };

typedef struct DeviceOptions {
    int threads; /* 0 for all usable cores */
    int gpu;     /* a GPU's number, or NO_GPU */
    int world_size;
    IntList gpu_ranks; /* GPU i of this machine has rank gpu_ranks[i], out of world_size */
} DeviceOptions;

/* The choices of -model_dtype and -precision. After the first they are in DataType's order. Training has
 * no int8. */
typedef enum PrecisionChoice {
    PRECISION_AUTO,
    PRECISION_FP32,
    PRECISION_BF16,
    PRECISION_FP16,
    PRECISION_INT8
} PrecisionChoice;
#define PRECISION_CHOICES "auto fp32 bf16 fp16"

static inline DataType precision_type(PrecisionChoice choice, DataType automatic)
{
    return choice == PRECISION_AUTO ? automatic : (DataType)(choice - PRECISION_FP32);
}

extern const Option device_options[];

/* Refuses contradictions. It touches no GPU. */
bool device_options_check(const DeviceOptions *options, Error *err);
/* The first GPU that was asked for, or NO_GPU. */
int device_options_gpu(const DeviceOptions *options);
/* Opens that GPU, or the CPU for NO_GPU. If a GPU then goes unused, a warning suggests the options in `cure`. */
Device *device_options_open(const DeviceOptions *options, int gpu, const char *cure, Error *err);
