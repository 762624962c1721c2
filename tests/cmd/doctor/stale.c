/* A module from another version of ferry. */
#include "core/cuda/module.h"

const CudaModule ferry_cuda_module = {.table_size = 1};
