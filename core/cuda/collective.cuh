/* Gradient all-reduce between the GPUs of several processes, through NCCL. */
#pragma once

#include "core/cuda/gpu.cuh"

void collective_close(Gpu *gpu);
