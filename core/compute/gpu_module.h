/* The interface that libferry_cuda.so exports. */
#pragma once

#include "core/compute/device.h"

#define CUDA_MODULE_SYMBOL "ferry_cuda_module"

/* Versions are 1000 * major + 10 * minor, as CUDA writes them. */
typedef struct CudaInfo {
    int driver; /* the newest CUDA that it runs; 0 without a driver */
    int runtime;
    int cublas; /* 10000 * major + 100 * minor + patch */
    int gpus;   /* that CUDA_VISIBLE_DEVICES leaves */
} CudaInfo;

typedef struct GpuInfo {
    char name[256];
    char bus_id[16]; /* by which NVML knows it */
    int capability;  /* 10 * major + minor */
    int multiprocessors;
    size_t memory; /* bytes, used or not */
} GpuInfo;

/* Error messages end with what to do. */
typedef struct CudaModule {
    size_t table_size; /* sizeof(Kernels) in its build, to detect another version */
    /* Fails when no GPU can be used, and still fills in what it knows. */
    bool (*query)(CudaInfo *cuda, Error *err);
    bool (*describe)(int gpu, GpuInfo *info, Error *err);
    /* The device's `memory` is what was free. It is for one thread at a time. */
    Device *(*open)(int gpu, Error *err);
} CudaModule;
