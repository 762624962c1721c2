#include "core/compute/nvml.h"

#include "core/compute/gpus.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum { SUCCESS = 0, MAX_GPUS = 64 };

/* As nvml.h has them, which a machine without the toolkit lacks. */
typedef struct Utilization {
    unsigned gpu, memory;
} Utilization;

typedef struct Memory {
    unsigned long long total, free, used;
} Memory;

static struct {
    bool ready;
    char driver[80];
    int (*find)(const char *bus_id, void **handle);
    int (*utilization)(void *handle, Utilization *);
    int (*memory)(void *handle, Memory *);
} nvml;

static void start(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    int (*initialize)(void) = dlsym(library, "nvmlInit_v2");
    int (*driver_version)(char *text, unsigned size) = dlsym(library, "nvmlSystemGetDriverVersion");
    nvml.find = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    nvml.utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
    nvml.memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
    nvml.ready = initialize && driver_version && nvml.find && nvml.utilization && nvml.memory &&
                 initialize() == SUCCESS && driver_version(nvml.driver, sizeof nvml.driver) == SUCCESS;
}

static bool is_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return nvml.ready;
}

const char *nvml_driver_version(void)
{
    return is_ready() ? nvml.driver : NULL;
}

/* NVML's numbering ignores CUDA_VISIBLE_DEVICES, so a GPU is found by its PCI bus id. */
static void *handle_of(int gpu)
{
    static void *_Atomic handles[MAX_GPUS];
    if (gpu < 0 || gpu >= MAX_GPUS || !is_ready())
        return NULL;
    GpuInfo info;
    void *handle = handles[gpu];
    if (!handle && gpu_describe(gpu, &info, &(Error){0}) && nvml.find(info.bus_id, &handle) == SUCCESS)
        handles[gpu] = handle;
    return handles[gpu];
}

GpuUsage gpu_usage(int gpu)
{
    GpuUsage usage = {gpu};
    void *handle = handle_of(gpu);
    Utilization rates;
    Memory memory;
    if (handle && nvml.utilization(handle, &rates) == SUCCESS) { /* a slice of a GPU, under MIG, has none */
        usage.has_utilization = true;
        usage.utilization = (int)rates.gpu;
    }
    if (handle && nvml.memory(handle, &memory) == SUCCESS) {
        usage.used = memory.used;
        usage.total = memory.total;
    }
    return usage;
}

UsageText gpu_usage_text(GpuUsage usage)
{
    UsageText result = {""};
    int size = 0;
    if (usage.has_utilization)
        size = snprintf(result.text, sizeof result.text, "%d%% busy%s", usage.utilization, usage.total ? ", " : "");
    if (usage.total)
        snprintf(result.text + size, sizeof result.text - size, "%.0f of %.0f MB in use", (double)usage.used / 1e6,
                 (double)usage.total / 1e6);
    return result;
}
