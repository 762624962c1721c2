/* Copies between the host and a GPU, through pinned buffers so that neither waits for the other. */
#pragma once

#include "core/cuda/gpu.cuh"

/* Call transfers_close even if this fails. */
bool transfers_open(Gpu *gpu);
void transfers_close(Gpu *gpu);
