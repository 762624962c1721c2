/* Stands in for libnvidia-ml.so.1. The GPU on bus N is 10 * N percent busy, and has N * 1000 of 16000 MB in use. With
 * FAKE_NVML=mig it has no utilisation, and with FAKE_NVML=dead there is no driver. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9 };

int nvmlInit_v2(void);
int nvmlSystemGetDriverVersion(char *version, unsigned size);
int nvmlDeviceGetHandleByPciBusId_v2(const char *id, char **handle);
int nvmlDeviceGetUtilizationRates(const char *handle, unsigned rates[2]);
int nvmlDeviceGetMemoryInfo(const char *handle, unsigned long long memory[3]);

static bool initialized;
static char buses[256];

static bool acts(const char *way)
{
    const char *chosen = getenv("FAKE_NVML");
    return chosen && strcmp(chosen, way) == 0;
}

int nvmlInit_v2(void)
{
    initialized = !acts("dead");
    return initialized ? SUCCESS : DRIVER_NOT_LOADED;
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    if (!initialized)
        return UNINITIALIZED;
    return (unsigned)snprintf(version, size, "580.1.2") < size ? SUCCESS : INSUFFICIENT_SIZE;
}

/* The id is domain:bus:device.function, in hexadecimal. */
int nvmlDeviceGetHandleByPciBusId_v2(const char *id, char **handle)
{
    const char *bus = strchr(id, ':');
    if (!initialized || !bus)
        return initialized ? INVALID_ARGUMENT : UNINITIALIZED;
    *handle = &buses[strtoul(bus + 1, NULL, 16) % sizeof buses];
    return SUCCESS;
}

/* Of the processors, then of the memory. */
int nvmlDeviceGetUtilizationRates(const char *handle, unsigned rates[2])
{
    if (acts("mig"))
        return NOT_SUPPORTED;
    rates[0] = 10 * (handle - buses);
    rates[1] = 3;
    return SUCCESS;
}

/* Total, free and used. */
int nvmlDeviceGetMemoryInfo(const char *handle, unsigned long long memory[3])
{
    memory[0] = 16000000000;
    memory[2] = 1000000000ULL * (handle - buses);
    memory[1] = memory[0] - memory[2];
    return SUCCESS;
}
