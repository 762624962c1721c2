#include "cmd/options/groups/device.h"

#include "core/base/log.h"
#include "core/compute/gpus.h"

#define OWN(member) FIELD(DeviceOptions, member)

const Option device_options[] = {
    {"threads", OWN(threads), "0", "threads to use; 0 for all usable cores", .max = MAX_THREADS},
    {"gpu", OWN(gpu), "-1", "the number of the GPU to run on; -1 for the CPU", .min = NO_GPU},
    {"gpu_ranks", OWN(gpu_ranks), NULL, "the rank of each GPU to run on, from this machine's first; 0 to use one"},
    {"world_size", OWN(world_size), "1", "how many GPUs train together", .min = 1},
    {0},
};

bool device_options_check(const DeviceOptions *options, Error *err)
{
    const IntList ranks = options->gpu_ranks;
    if (ranks.count > options->world_size)
        return fail_usage(err, "-gpu_ranks names %d GPUs, but -world_size is %d; give -world_size %d", ranks.count,
                          options->world_size, ranks.count);
    for (int i = 0; i < ranks.count; i++) {
        if (ranks.items[i] >= options->world_size)
            return fail_usage(err,
                              "-gpu_ranks %d is not below -world_size %d; ranks count from 0, and "
                              "CUDA_VISIBLE_DEVICES=%d chooses that GPU",
                              ranks.items[i], options->world_size, ranks.items[i]);
        for (int j = 0; j < i; j++)
            if (ranks.items[j] == ranks.items[i])
                return fail_usage(err, "-gpu_ranks has %d twice; give each GPU its own rank", ranks.items[i]);
    }
    if (options->gpu > 0 && ranks.count > 0)
        return fail_usage(err, "-gpu %d contradicts -gpu_ranks, which starts at GPU 0; give one of them", options->gpu);
    return true;
}

int device_options_gpu(const DeviceOptions *options)
{
    return options->gpu_ranks.count > 0 ? 0 : options->gpu;
}

static Device *open_gpu(const DeviceOptions *options, int gpu, Error *err)
{
    Device *device = device_open_gpu(gpu, err);
    if (!device) {
        const Error cause = *err;
        error_set(err, cause.kind, "%s. To run on the CPU, leave out %s", cause.message,
                  options->world_size > 1    ? "-gpu_ranks and -world_size"
                  : options->gpu_ranks.count ? "-gpu_ranks"
                                             : "-gpu");
    }
    return device;
}

Device *device_options_open(const DeviceOptions *options, int gpu, const char *cure, Error *err)
{
    if (gpu != NO_GPU)
        return open_gpu(options, gpu, err);
    if (gpus_present() > 0)
        log_warning("This machine has a GPU, but this runs on the CPU; add %s to use it.", cure);
    return device_open_cpu(options->threads, err);
}
