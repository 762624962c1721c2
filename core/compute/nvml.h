/* A GPU's utilisation and memory use, from NVML, which comes with the driver. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Of the whole GPU, whichever programs use it. Zero stands for "not known", as it is without NVML. */
typedef struct GpuUsage {
    int gpu;
    bool has_utilization;
    int utilization;    /* the percentage of the last second, or less, in which a kernel ran */
    size_t used, total; /* bytes */
} GpuUsage;

GpuUsage gpu_usage(int gpu);

/* Such as "97% busy, 8123 of 16106 MB in use"; empty if nothing is known. */
typedef struct UsageText {
    char text[80];
} UsageText;

UsageText gpu_usage_text(GpuUsage usage);

/* Such as "580.65.06", or NULL without NVML. */
const char *nvml_driver_version(void);
