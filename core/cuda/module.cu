/* The entry points of libferry_cuda.so: finding, describing and opening GPUs. */
#include "core/cuda/blas.cuh"

extern "C" {
#include "core/compute/gpu_module.h"
}

#include <stdio.h>
#include <stdlib.h>

static bool succeeded(cudaError_t status, Error *err)
{
    if (status != cudaSuccess)
        error_from_status(status, err);
    return status == cudaSuccess;
}

static bool query_cuda(CudaInfo *cuda, Error *err)
{
    *cuda = {0, CUDART_VERSION, blas_version(), 0};
    cudaDriverGetVersion(&cuda->driver);
    if (!cuda->driver)
        return fail(err, "there is no NVIDIA driver; install one, and on Colab choose a GPU runtime");
    const cudaError_t status = cudaGetDeviceCount(&cuda->gpus);
    if (status != cudaSuccess)
        cuda->gpus = 0;
    if (status == cudaErrorInsufficientDriver)
        return fail(err, "the NVIDIA driver is too old: it runs CUDA %d.%d, and ferry was built with CUDA %d; %s",
                    cuda->driver / 1000, cuda->driver % 1000 / 10, CUDART_VERSION / 1000,
                    CUDART_VERSION >= 13000 ? "install driver 580 or later, or build ferry with CUDA 12"
                                            : "install driver 525 or later");
    return succeeded(status, err);
}

static bool describe_gpu(int index, GpuInfo *info, Error *err)
{
    cudaDeviceProp properties;
    if (!succeeded(cudaGetDeviceProperties(&properties, index), err) ||
        !succeeded(cudaDeviceGetPCIBusId(info->bus_id, sizeof info->bus_id, index), err))
        return false;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->capability = 10 * properties.major + properties.minor;
    info->multiprocessors = properties.multiProcessorCount;
    info->memory = properties.totalGlobalMem;
    return true;
}

static void close_gpu(Device *device)
{
    Gpu *gpu = gpu_of(device);
    collective_close(gpu);
    if (gpu->stream) {
        cudaStreamSynchronize(gpu->stream);
        cudaStreamDestroy(gpu->stream);
    }
    for (auto &scratch : gpu->scratch)
        cudaFree(scratch.memory);
    cudaFree(gpu->arrivals);
    blas_close(gpu);
    transfers_close(gpu);
    free(gpu);
}

static Kernels make_table()
{
    Kernels kernels = {};
    fill_transfers(&kernels);
    fill_linear(&kernels);
    fill_rows(&kernels);
    fill_norm(&kernels);
    fill_attention(&kernels);
    fill_cached_attention(&kernels);
    fill_lstm(&kernels);
    fill_loss(&kernels);
    fill_choose(&kernels);
    fill_update(&kernels);
    fill_muon(&kernels);
    fill_collective(&kernels);
    return kernels;
}

/* As the first kernel to run, this also finds out whether the module has code for the GPU. */
static __global__ void clear_arrivals_kernel(unsigned *arrivals)
{
    arrivals[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}

static bool start(Gpu *gpu, int capability)
{
    if (!gpu_check(gpu, cudaSetDevice(gpu->index)) ||
        !gpu_check(gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking)) || !transfers_open(gpu) ||
        !gpu_check(gpu, cudaMalloc((void **)&gpu->arrivals, ARRIVAL_COUNTERS * sizeof(unsigned))))
        return false;
    launch(gpu, clear_arrivals_kernel, ARRIVAL_COUNTERS / 32, 32, gpu->arrivals);
    size_t total;
    return !gpu->failed && blas_open(gpu, capability) && gpu_check(gpu, cudaMemGetInfo(&gpu->device.memory, &total));
}

static Device *open_gpu(int index, Error *err)
{
    static const Kernels table = make_table();
    GpuInfo info;
    if (!describe_gpu(index, &info, err))
        return nullptr;
    Gpu *gpu = static_cast<Gpu *>(mem_alloc(1, sizeof(Gpu)));
    gpu->index = index;
    snprintf(gpu->name, sizeof gpu->name, "%s", info.name);
    gpu->device = {&table, gpu->name, info.capability >= 80 ? TYPE_BF16 : TYPE_F16, 0, true};
    gpu->device.close = close_gpu;
    if (start(gpu, info.capability))
        return &gpu->device;
    *err = gpu->failure;
    close_gpu(&gpu->device);
    return nullptr;
}

extern "C" __attribute__((visibility("default")))
const CudaModule ferry_cuda_module = {sizeof(Kernels), query_cuda, describe_gpu, open_gpu};
