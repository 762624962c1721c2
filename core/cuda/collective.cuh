/* Sums over the GPUs of several processes. */
#pragma once

#include "core/cuda/gpu.cuh"

void collective_close(Gpu *gpu);
