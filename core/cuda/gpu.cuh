/* A GPU as a Device: its stream, its scratch memory and how kernels are launched.
 *
 * Everything runs in order on one stream. The first failure is kept for `wait` to report, and nothing is launched in
 * between, so a broken step never reaches the weights. */
#pragma once

extern "C" {
#include "core/base/memory.h"
#include "core/compute/kernels.h"
}

#include <cuda_runtime.h>

/* A call may use one buffer of each kind at a time. */
enum ScratchKind { SCRATCH_OPERAND, SCRATCH_SUMS, SCRATCH_WORK, SCRATCH_KINDS };

enum { ARRIVAL_COUNTERS = 1024 };

struct Gpu {
    Device device;
    int index;
    char name[256];
    cudaStream_t stream; /* take it with gpu_stream */
    struct Staging *transfers;
    struct Blas *blas;
    struct Communicator *collective; /* NULL unless it is in a GpuGroup */
    /* Set in a GpuGroup. Returns once pending all-reduces have ended, or were aborted and the GPU has failed. It runs
     * before any call that blocks until the GPU is idle, since an all-reduce with a dead rank never ends. */
    void (*await_all_reduces)(Gpu *);
    struct {
        void *memory;
        size_t size;
    } scratch[SCRATCH_KINDS];
    unsigned *arrivals; /* [ARRIVAL_COUNTERS], for is_last_block; zero between kernels */
    bool failed;
    Error failure;
};

/* Also makes it the calling thread's current GPU. */
Gpu *gpu_of(Device *device);

/* Records a failure, unless an earlier one is pending. */
void gpu_fail(Gpu *gpu, const char *format, ...) PRINTF_LIKE(2);
/* False if this or anything earlier has failed. */
bool gpu_check(Gpu *gpu, cudaError_t status);
/* Sets an error that says what the status means and what to do. */
void error_from_status(cudaError_t status, Error *err);

/* Valid until the next call for this kind. NULL after a failure. */
void *gpu_scratch(Gpu *gpu, ScratchKind kind, size_t bytes);
/* Its rows start on multiples of 16 bytes. */
Matrix gpu_scratch_matrix(Gpu *gpu, ScratchKind kind, int rows, int columns, DataType type);

/* The stream, after enqueueing the pending uploads, so that they come before what is put on it next. */
cudaStream_t gpu_stream(Gpu *gpu);
/* Blocks until the stream is empty. */
void gpu_synchronize(Gpu *gpu);

template <typename... Parameters, typename... Arguments>
void launch(Gpu *gpu, void (*kernel)(Parameters...), dim3 blocks, int threads, const Arguments &...arguments)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = blocks;
    config.blockDim = dim3(threads);
    config.stream = gpu_stream(gpu);
    if (!gpu->failed && blocks.x > 0)
        gpu_check(gpu, cudaLaunchKernelEx(&config, kernel, arguments...));
}

/* Call transfers_close even if transfers_open fails. */
bool transfers_open(Gpu *gpu);
void transfers_close(Gpu *gpu);
void collective_close(Gpu *gpu);

/* Each file adds its kernels to the table. */
void fill_transfers(Kernels *kernels);
void fill_linear(Kernels *kernels);
void fill_rows(Kernels *kernels);
void fill_norm(Kernels *kernels);
void fill_attention(Kernels *kernels);
void fill_cached_attention(Kernels *kernels);
void fill_lstm(Kernels *kernels);
void fill_loss(Kernels *kernels);
void fill_choose(Kernels *kernels);
void fill_update(Kernels *kernels);
void fill_muon(Kernels *kernels);
void fill_collective(Kernels *kernels);
