#include "core/cuda/nvml.h"

#include "core/cuda/gpus.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { SUCCESS = 0, MOST_CARDS = 64 };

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

/* NVML's own numbers pay no heed to CUDA_VISIBLE_DEVICES, so a card is found by its place on the bus. */
static void *handle_of(int card)
{
    static void *_Atomic handles[MOST_CARDS];
    if (card < 0 || card >= MOST_CARDS || !is_ready())
        return NULL;
    CardInfo info;
    void *handle = handles[card];
    if (!handle && card_describe(card, &info, &(Error){0}) && nvml.find(info.bus_id, &handle) == SUCCESS)
        handles[card] = handle;
    return handles[card];
}

CardUsage card_usage(int card)
{
    CardUsage usage = {card};
    void *handle = handle_of(card);
    Utilization rates;
    Memory memory;
    if (handle && nvml.utilization(handle, &rates) == SUCCESS) { /* a slice of a card, under MIG, has none */
        usage.has_utilization = true;
        usage.utilization = (int)rates.gpu;
    }
    if (handle && nvml.memory(handle, &memory) == SUCCESS) {
        usage.used = memory.used;
        usage.total = memory.total;
    }
    return usage;
}

UsageText card_usage_text(CardUsage usage)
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
