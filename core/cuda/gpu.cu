#include "core/cuda/gpu.cuh"

#include <stdarg.h>
#include <stdio.h>

Gpu *gpu_of(Device *device)
{
    Gpu *gpu = reinterpret_cast<Gpu *>(device);
    gpu_check(gpu, cudaSetDevice(gpu->index));
    return gpu;
}

void gpu_fail(Gpu *gpu, const char *format, ...) /* NOLINT(cert-dcl50-cpp): checked as printf is */
{
    if (gpu->failed)
        return;
    gpu->failed = true;
    gpu->failure.kind = ERROR_FAILED;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(gpu->failure.message, sizeof gpu->failure.message, format, arguments);
    va_end(arguments);
}

static const char DRIVER_MISMATCH[] =
    "libcuda.so does not match the driver that is running; reboot if the driver was upgraded, or else "
    "take CUDA's compat folder off the library path";

static const struct {
    cudaError_t status;
    const char *message;
} explanations[] = {
    {cudaErrorMemoryAllocation, "the GPU is out of memory; lower -batch_size, or end what else nvidia-smi shows on it"},
    {cudaErrorNoDevice,
     "there is no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, and on Colab choose a GPU runtime"},
    {cudaErrorStubLibrary, "libcuda.so is the toolkit's stub; take its stubs folder out of LD_LIBRARY_PATH"},
    {cudaErrorNoKernelImageForDevice,
     "ferry has no code for this GPU; it needs a T4 or later (compute capability 7.5)"},
    {cudaErrorUnsupportedPtxVersion, "the driver cannot compile ferry's code for this GPU; install a newer driver"},
    {cudaErrorSystemDriverMismatch, DRIVER_MISMATCH},
    {cudaErrorCompatNotSupportedOnDevice, DRIVER_MISMATCH},
    {cudaErrorSystemNotReady, "the GPUs are not ready; start nvidia-fabricmanager, of the driver's version"},
    {cudaErrorDevicesUnavailable, "the GPU is busy, or in exclusive mode; end what else nvidia-smi shows on it"},
    {cudaErrorECCUncorrectable, "the GPU's memory is faulty; use another GPU or machine"},
};

void error_from_status(cudaError_t status, Error *err)
{
    for (const auto &known : explanations)
        if (known.status == status)
            return error_set(err, ERROR_FAILED, "%s", known.message);
    error_set(err, ERROR_FAILED, "the GPU failed: %s; `ferry doctor` tests it", cudaGetErrorString(status));
}

bool gpu_check(Gpu *gpu, cudaError_t status)
{
    if (status != cudaSuccess && !gpu->failed) {
        gpu->failed = true;
        error_from_status(status, &gpu->failure);
    }
    return !gpu->failed;
}

static void await_all_reduces(Gpu *gpu)
{
    if (gpu->await_all_reduces)
        gpu->await_all_reduces(gpu);
}

/* Freeing waits for the GPU, so a buffer grows by more than is asked, and soon stops growing. */
void *gpu_scratch(Gpu *gpu, ScratchKind kind, size_t bytes)
{
    auto &scratch = gpu->scratch[kind];
    if (bytes > scratch.size && !gpu->failed) {
        const size_t size = MAX(bytes + bytes / 4, (size_t)1 << 16);
        await_all_reduces(gpu);
        gpu_check(gpu, cudaFree(scratch.memory));
        scratch = {};
        void *memory = nullptr;
        if (gpu_check(gpu, cudaMalloc(&memory, size)))
            scratch = {memory, size};
    }
    return gpu->failed ? nullptr : scratch.memory;
}

Matrix gpu_scratch_matrix(Gpu *gpu, ScratchKind kind, int rows, int columns, DataType type)
{
    Matrix matrix = {nullptr, rows, columns, ROUND_UP(columns, 8), type};
    matrix.data = gpu_scratch(gpu, kind, matrix_bytes(matrix));
    return matrix;
}

void gpu_synchronize(Gpu *gpu)
{
    await_all_reduces(gpu);
    gpu_check(gpu, cudaStreamSynchronize(gpu_stream(gpu)));
}
