/* Finds and opens NVIDIA GPUs, through the CUDA module. They are numbered as CUDA_VISIBLE_DEVICES leaves them. Error
 * messages end with what to do. */
#pragma once

#include "core/compute/gpu_module.h"

/* Whether ferry was built with CUDA. It loads nothing. */
bool gpus_have_module(void);
/* The module that suits the driver and cuBLAS best, or NULL if there is none at all. The caller frees it. */
char *gpus_module_path(void);

/* Fails when no GPU can be used, and still fills in what it knows. */
bool cuda_query(CudaInfo *cuda, Error *err);
bool gpu_describe(int gpu, GpuInfo *info, Error *err);
/* See models/check/check.h before trusting it with hours of work. */
Device *device_open_gpu(int gpu, Error *err);

/* The GPUs that the machine offers this process, going by /dev. It costs microseconds, and loads nothing. */
int gpus_present(void);
