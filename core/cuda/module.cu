/* Finds cards, and opens them. */
#include "core/cuda/blas.cuh"
#include "core/cuda/collective.cuh"
#include "core/cuda/transfers.cuh"

extern "C" {
#include "core/cuda/module.h"
}

#include <stdio.h>
#include <stdlib.h>

static bool succeeded(cudaError_t status, Error *err)
{
    if (status != cudaSuccess)
        explain_status(status, err);
    return status == cudaSuccess;
}

static bool survey_cards(CudaSurvey *survey, Error *err)
{
    *survey = {0, CUDART_VERSION, blas_version(), 0};
    cudaDriverGetVersion(&survey->driver);
    if (!survey->driver)
        return fail(err, "there is no NVIDIA driver; install one, and on Colab choose a GPU runtime");
    const cudaError_t status = cudaGetDeviceCount(&survey->cards);
    if (status != cudaSuccess)
        survey->cards = 0;
    if (status == cudaErrorInsufficientDriver)
        return fail(err, "the NVIDIA driver is too old: it runs CUDA %d.%d, and ferry was built with CUDA %d; %s",
                    survey->driver / 1000, survey->driver % 1000 / 10, CUDART_VERSION / 1000,
                    CUDART_VERSION >= 13000 ? "install driver 580 or later, or build ferry with CUDA 12"
                                            : "install driver 525 or later");
    return succeeded(status, err);
}

static bool describe_card(int index, CardInfo *info, Error *err)
{
    cudaDeviceProp properties;
    if (!succeeded(cudaGetDeviceProperties(&properties, index), err) ||
        !succeeded(cudaDeviceGetPCIBusId(info->bus_id, sizeof info->bus_id, index), err))
        return false;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->capability = 10 * properties.major + properties.minor;
    info->multiprocessors = properties.multiProcessorCount;
    info->memory = properties.totalGlobalMem;
    return true;
}

static void close_card(Device *device)
{
    Card *card = card_of(device);
    collective_close(card);
    if (card->stream) {
        cudaStreamSynchronize(card->stream);
        cudaStreamDestroy(card->stream);
    }
    for (auto &scratch : card->scratch)
        cudaFree(scratch.memory);
    cudaFree(card->arrivals);
    blas_close(card);
    transfers_close(card);
    free(card);
}

static Kernels make_table()
{
    Kernels kernels = {};
    kernels.close = close_card;
    fill_transfers(&kernels);
    fill_linear(&kernels);
    fill_rows(&kernels);
    fill_norm(&kernels);
    fill_attention(&kernels);
    fill_cached_attention(&kernels);
    fill_lstm(&kernels);
    fill_loss(&kernels);
    fill_choose(&kernels);
    fill_update(&kernels);
    fill_collective(&kernels);
    return kernels;
}

/* As the first kernel to run, this also finds out whether the module has code for the card. */
static __global__ void clear_arrivals_kernel(unsigned *arrivals)
{
    arrivals[blockIdx.x * blockDim.x + threadIdx.x] = 0;
}

static bool start(Card *card, int capability)
{
    if (!card_check(card, cudaSetDevice(card->index)) ||
        !card_check(card, cudaStreamCreateWithFlags(&card->stream, cudaStreamNonBlocking)) || !transfers_open(card) ||
        !card_check(card, cudaMalloc((void **)&card->arrivals, ARRIVAL_COUNTERS * sizeof(unsigned))))
        return false;
    launch(card, clear_arrivals_kernel, ARRIVAL_COUNTERS / 32, 32, card->arrivals);
    size_t total;
    return !card->failed && blas_open(card, capability) &&
           card_check(card, cudaMemGetInfo(&card->device.memory, &total));
}

static Device *open_card(int index, Error *err)
{
    static const Kernels table = make_table();
    CardInfo info;
    if (!describe_card(index, &info, err))
        return nullptr;
    Card *card = static_cast<Card *>(mem_alloc(1, sizeof(Card)));
    card->index = index;
    snprintf(card->name, sizeof card->name, "%s", info.name);
    card->device = {&table, card->name, info.capability >= 80 ? TYPE_BF16 : TYPE_F16, 0, true};
    if (start(card, info.capability))
        return &card->device;
    *err = card->failure;
    close_card(&card->device);
    return nullptr;
}

extern "C" __attribute__((visibility("default")))
const CudaModule ferry_cuda_module = {sizeof(Kernels), survey_cards, describe_card, open_card};
