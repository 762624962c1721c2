/* A module for the CUDA version in $MODULE_CUDA, on a machine with driver 470. */
#include "core/compute/gpu_module.h"
#include "core/compute/kernels.h"

#include <stdlib.h>

static bool query(CudaInfo *found, Error *err)
{
    const char *version = getenv("MODULE_CUDA");
    *found = (CudaInfo){.driver = 11040, .runtime = version ? (int)strtol(version, NULL, 10) : 0};
    *err = (Error){.kind = ERROR_FAILED, .message = "the NVIDIA driver is too old"};
    return false;
}

const CudaModule ferry_cuda_module = {.table_size = sizeof(Kernels), .query = query};
