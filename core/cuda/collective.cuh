/* Sums over the GPUs of several processes. */
#pragma once

#include "core/cuda/gpu.cuh"

/* Returns once the sums so far have ended, or were given up and the GPU has failed. Call it before whatever blocks
 * until the GPU is idle, as freeing does: a sum with a rank that has died never ends. */
void collective_outwait(Gpu *gpu);
void collective_close(Gpu *gpu);
