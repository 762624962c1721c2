#include "core/cuda/collective.cuh"

#include <stdarg.h>
#include <stdio.h>

Card *card_of(Device *device)
{
    Card *card = reinterpret_cast<Card *>(device);
    card_check(card, cudaSetDevice(card->index));
    return card;
}

void card_fail(Card *card, const char *format, ...) /* NOLINT(cert-dcl50-cpp): checked as printf is */
{
    if (card->failed)
        return;
    card->failed = true;
    card->failure.kind = ERROR_FAILED;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(card->failure.message, sizeof card->failure.message, format, arguments);
    va_end(arguments);
}

void explain_status(cudaError_t status, Error *err)
{
    switch (status) {
    case cudaErrorMemoryAllocation:
        error_set(err, ERROR_FAILED,
                  "the GPU is out of memory; lower -batch_size, or end what else nvidia-smi shows on it");
        break;
    case cudaErrorNoDevice:
        error_set(err, ERROR_FAILED,
                  "there is no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, and on Colab choose a GPU runtime");
        break;
    case cudaErrorStubLibrary:
        error_set(err, ERROR_FAILED, "libcuda.so is the toolkit's stub; take its stubs folder out of LD_LIBRARY_PATH");
        break;
    case cudaErrorNoKernelImageForDevice:
        error_set(err, ERROR_FAILED, "ferry has no code for this GPU; it needs a T4 or later (compute capability 7.5)");
        break;
    case cudaErrorUnsupportedPtxVersion:
        error_set(err, ERROR_FAILED, "the driver cannot compile ferry's code for this GPU; install a newer driver");
        break;
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
        error_set(err, ERROR_FAILED,
                  "libcuda.so does not match the driver that is running; reboot if the driver was upgraded, or else "
                  "take CUDA's compat folder off the library path");
        break;
    case cudaErrorSystemNotReady:
        error_set(err, ERROR_FAILED, "the GPUs are not ready; start nvidia-fabricmanager, of the driver's version");
        break;
    case cudaErrorDevicesUnavailable:
        error_set(err, ERROR_FAILED, "the GPU is busy, or in exclusive mode; end what else nvidia-smi shows on it");
        break;
    case cudaErrorECCUncorrectable:
        error_set(err, ERROR_FAILED, "the GPU's memory is faulty; use another GPU or machine");
        break;
    default:
        error_set(err, ERROR_FAILED, "the GPU failed: %s; `ferry doctor` tests it", cudaGetErrorString(status));
    }
}

bool card_check(Card *card, cudaError_t status)
{
    if (status != cudaSuccess && !card->failed) {
        card->failed = true;
        explain_status(status, &card->failure);
    }
    return !card->failed;
}

/* Freeing waits for the card, so a buffer grows by more than is asked, and soon stops growing. */
void *card_scratch(Card *card, ScratchKind kind, size_t bytes)
{
    auto &scratch = card->scratch[kind];
    if (bytes > scratch.size && !card->failed) {
        const size_t size = MAX(bytes + bytes / 4, (size_t)1 << 16);
        collective_outwait(card);
        card_check(card, cudaFree(scratch.memory));
        scratch = {};
        void *memory = nullptr;
        if (card_check(card, cudaMalloc(&memory, size)))
            scratch = {memory, size};
    }
    return card->failed ? nullptr : scratch.memory;
}

Matrix card_scratch_matrix(Card *card, ScratchKind kind, int rows, int columns, DataType type)
{
    Matrix matrix = {nullptr, rows, columns, ROUND_UP(columns, 8), type};
    matrix.data = card_scratch(card, kind, matrix_bytes(matrix));
    return matrix;
}

void card_drain(Card *card)
{
    collective_outwait(card);
    card_check(card, cudaStreamSynchronize(card_stream(card)));
}
