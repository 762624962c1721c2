/* The GPUs that the environment asks for, and their errors. */
#include "tests/core/cuda/emulator/emulator.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

namespace emulator
{

std::mutex mutex;

static thread_local int chosen_gpu;
static thread_local cudaError_t last_error;

static const char *text_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? text : "";
}

static int number_in(const char *variable, int otherwise)
{
    return *text_in(variable) ? (int)strtol(text_in(variable), nullptr, 10) : otherwise;
}

/* The list ends at its first entry that names no GPU. */
static std::vector<int> visible_gpus(int count)
{
    std::vector<int> gpus;
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (int gpu = 0; !list && gpu < count; gpu++)
        gpus.push_back(gpu);
    for (char *end = nullptr; list; list = *end == ',' ? end + 1 : nullptr) {
        const long gpu = strtol(list, &end, 10);
        if (end == list || gpu < 0 || gpu >= count)
            break;
        gpus.push_back((int)gpu);
    }
    return gpus;
}

const Settings &settings()
{
    static const Settings chosen = {visible_gpus(number_in("FERRY_EMU_GPUS", 1)),
                                    number_in("FERRY_EMU_CAPABILITY", 75),
                                    number_in("FERRY_EMU_DRIVER", CUDART_VERSION),
                                    (cudaError_t)number_in("FERRY_EMU_STATUS", cudaSuccess),
                                    (size_t)number_in("FERRY_EMU_MEMORY", 15360) << 20,
                                    number_in("FERRY_EMU_DRY", 0) != 0,
                                    strcmp(text_in("FERRY_EMU_FAULT"), "gemm") == 0,
                                    strcmp(text_in("FERRY_EMU_FAULT"), "shuffle") == 0,
                                    text_in("FERRY_EMU_COUNTS")};
    return chosen;
}

int current_gpu()
{
    return chosen_gpu;
}

/* A runtime works with any driver of its own major version or a later one. */
cudaError_t availability()
{
    if (settings().driver / 1000 < CUDART_VERSION / 1000)
        return set_last_error(cudaErrorInsufficientDriver);
    return settings().gpus.empty() ? set_last_error(cudaErrorNoDevice) : set_last_error(settings().status);
}

cudaError_t set_last_error(cudaError_t error)
{
    return error ? last_error = error : cudaSuccess;
}

cudaError_t refused(cudaError_t error, const char *rule)
{
    fprintf(stderr, "emulated GPU: %s\n", rule);
    return set_last_error(error);
}

void fault(const char *format, ...) // NOLINT(cert-dcl50-cpp): the compiler checks the format
{
    char message[500];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "emulated GPU: %s%s\n", message, describe_position().c_str());
    _exit(EXIT_FAULT);
}

static cudaError_t check_gpu(int gpu)
{
    if (cudaError_t error = availability())
        return error;
    return gpu >= 0 && gpu < (int)settings().gpus.size() ? cudaSuccess : set_last_error(cudaErrorInvalidDevice);
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = settings().driver;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (cudaError_t error = availability())
        return error;
    *count = (int)settings().gpus.size();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int gpu)
{
    if (cudaError_t error = check_gpu(gpu))
        return error;
    *properties = {"Emulated GPU", settings().memory, settings().capability / 10, settings().capability % 10, 40};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *id, int length, int gpu)
{
    if (cudaError_t error = check_gpu(gpu))
        return error;
    snprintf(id, length, "0000:%02X:00.0", settings().gpus[gpu] + 1);
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu)
{
    if (cudaError_t error = check_gpu(gpu))
        return error;
    chosen_gpu = gpu;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *gpu)
{
    *gpu = chosen_gpu;
    return availability();
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel)
{
    if (cudaError_t error = availability())
        return error;
    if (!kernel)
        return set_last_error(cudaErrorInvalidDeviceFunction);
    attributes->binaryVersion = settings().capability;
    return settings().capability < 75 ? set_last_error(cudaErrorNoKernelImageForDevice) : cudaSuccess;
}

cudaError_t cudaGetLastError()
{
    return std::exchange(last_error, cudaSuccess);
}

const char *cudaGetErrorString(cudaError_t error)
{
    switch (error) {
    case cudaSuccess:
        return "no error";
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorInvalidConfiguration:
        return "invalid configuration argument";
    case cudaErrorInsufficientDriver:
        return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorNoDevice:
        return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
        return "invalid device ordinal";
    case cudaErrorNoKernelImageForDevice:
        return "no kernel image is available for execution on the device";
    case cudaErrorInvalidResourceHandle:
        return "invalid resource handle";
    default:
        return "unknown error";
    }
}
