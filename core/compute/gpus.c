#include "core/compute/gpus.h"

#include "core/base/memory.h"
#include "core/base/module.h"
#include "core/compute/kernels.h"

#include <ctype.h>
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A build has one module, "cuda". A package has one for each major version of CUDA, such as "cuda12". */
enum { UNNUMBERED = 0, OLDEST_CUDA = 12, NEWEST_CUDA = 19 };

static char *path_of(int major)
{
    char name[16];
    snprintf(name, sizeof name, major == UNNUMBERED ? "cuda" : "cuda%d", major);
    return module_path(name);
}

static bool exists(int major)
{
    AUTO_FREE char *path = path_of(major);
    return path != NULL;
}

static const CudaModule *load_version(int major, Error *err)
{
    if (major == UNNUMBERED)
        return module_load("cuda", CUDA_MODULE_SYMBOL, "the CUDA toolkit with cuBLAS", err);
    char name[16], needs[64];
    snprintf(name, sizeof name, "cuda%d", major);
    snprintf(needs, sizeof needs, "cuBLAS %d (see docs/install.md)", major);
    return module_load(name, CUDA_MODULE_SYMBOL, needs, err);
}

/* The newest CUDA that the driver runs. Without a driver, none is ruled out. */
static int driver_limit(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*get_version)(int *) = library ? dlsym(library, "cuDriverGetVersion") : NULL;
    int version;
    return get_version && get_version(&version) == 0 && version > 0 ? version / 1000 : NEWEST_CUDA;
}

/* The newest version that the driver runs and that finds its cuBLAS. Failing that, the one whose error is the easiest
 * to fix: the newest that the driver runs, or else the oldest. */
static int choose_version(void)
{
    if (exists(UNNUMBERED))
        return UNNUMBERED;
    int newest_runnable = UNNUMBERED, oldest = UNNUMBERED;
    for (int major = NEWEST_CUDA; major >= OLDEST_CUDA; major--) {
        if (!exists(major))
            continue;
        oldest = major;
        if (major > driver_limit())
            continue;
        if (load_version(major, &(Error){0}))
            return major;
        newest_runnable = MAX(newest_runnable, major);
    }
    return newest_runnable != UNNUMBERED ? newest_runnable : oldest;
}

bool gpus_have_module(void)
{
    bool found = exists(UNNUMBERED);
    for (int major = OLDEST_CUDA; major <= NEWEST_CUDA && !found; major++)
        found = exists(major);
    return found;
}

char *gpus_module_path(void)
{
    return path_of(choose_version());
}

/* Fills in `cuda` as far as it can, and returns the module if some GPU can be used. */
static const CudaModule *load(CudaInfo *cuda, Error *err)
{
    *cuda = (CudaInfo){0};
    const CudaModule *module = load_version(choose_version(), err);
    if (module && module->table_size != sizeof(Kernels)) {
        error_set(err, ERROR_FAILED, "libferry_cuda.so is from another version of ferry; build or install both again");
        return NULL;
    }
    return module && module->query(cuda, err) ? module : NULL;
}

bool cuda_query(CudaInfo *cuda, Error *err)
{
    return load(cuda, err) != NULL;
}

static const CudaModule *load_for(int gpu, Error *err)
{
    CudaInfo cuda;
    const CudaModule *module = load(&cuda, err);
    if (!module || (gpu >= 0 && gpu < cuda.gpus))
        return module;
    error_set(err, ERROR_FAILED, "there is no GPU %d, as %s %d, numbered from 0; `ferry doctor` lists what there is",
              gpu, getenv("CUDA_VISIBLE_DEVICES") ? "CUDA_VISIBLE_DEVICES leaves" : "this machine has", cuda.gpus);
    return NULL;
}

bool gpu_describe(int gpu, GpuInfo *info, Error *err)
{
    const CudaModule *module = load_for(gpu, err);
    return module && module->describe(gpu, info, err);
}

Device *device_open_gpu(int gpu, Error *err)
{
    const CudaModule *module = load_for(gpu, err);
    Device *device = module ? module->open(gpu, err) : NULL;
    if (device)
        device->gpu = gpu;
    return device;
}

/* CUDA reads the list up to the first entry that names no GPU, such as -1. */
static int count_visible(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (!list)
        return INT_MAX;
    int count = 0;
    for (; isdigit((unsigned char)*list) || strncmp(list, "GPU-", 4) == 0 || strncmp(list, "MIG-", 4) == 0; count++) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return count;
}

int gpus_present(void)
{
    AUTO(globfree) glob_t nodes = {0};
    int count = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &nodes) == 0 ? (int)nodes.gl_pathc : 0;
    return MIN(count, count_visible());
}
