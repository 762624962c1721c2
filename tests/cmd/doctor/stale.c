/* A module from another version of ferry. */
#include "core/compute/gpu_module.h"

const CudaModule ferry_cuda_module = {.table_size = 1};
