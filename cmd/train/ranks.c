#include "cmd/train/ranks.h"

#include "cmd/logging.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "models/check/check.h"

#include <stdio.h>
#include <unistd.h>

static void exit_on_hang(const Error *cause)
{
    fprintf(stderr, "ferry: %s\n", cause->message);
    _exit(ERROR_FAILED);
}

static bool start_ranks(const TrainSettings *settings, ProcessGroup **world, Error *err)
{
    const ProcessGroupConfig config = {settings->timeout, exit_on_hang};
    const DeviceOptions *options = &settings->devices;
    const int size = options->world_size, gpus = options->gpu_ranks.count;
    if (distributed_was_launched())
        return (*world = distributed_join(config, err)) != NULL;
    if (!device_options_check(options, err))
        return false;
    if (size == 1)
        return true;
    if (gpus == 0)
        return fail_usage(err,
                          "-world_size %d needs -gpu_ranks, from 0 to %d; to train on several CPUs, leave it out and "
                          "run `mpirun -np %d ferry train ...`",
                          size, size - 1, size);
    if (gpus < size)
        return fail_usage(
            err,
            "-world_size %d has more GPUs than -gpu_ranks, but hosts do not connect through -master_ip; give "
            "-world_size %d, or run `mpirun -np %d --host ... ferry train -gpu_ranks 0 ...` once",
            size, gpus, size);
    return (*world = distributed_fork(size, config, err)) != NULL;
}

bool train_run_ranks(TrainSettings *settings, const Arguments *arguments, RankFunction *run, Error *err)
{
    const pid_t parent = getpid();
    ProcessGroup *world = NULL;
    bool ok = start_ranks(settings, &world, err);
    log_set_rank(distributed_rank(world).rank);
    ok = distributed_leave(world, ok && run(settings, arguments, world, err), err);
    alarm((unsigned)settings->timeout); /* ends the process if closing hangs */
    distributed_close(world);
    alarm(0);
    if (getpid() != parent)
        _exit(ok ? 0 : (int)err->kind);
    return ok;
}

static int own_gpu(const DeviceOptions *options, RankInfo rank_info)
{
    const int first = device_options_gpu(options);
    if (first == NO_GPU || distributed_was_launched())
        return first == NO_GPU ? NO_GPU : first + rank_info.local_rank;
    for (int gpu = 0; gpu < options->gpu_ranks.count; gpu++)
        if (options->gpu_ranks.items[gpu] == rank_info.rank)
            return gpu;
    return first;
}

static Device *open_own_device(const DeviceOptions *given, RankInfo rank_info, Error *err)
{
    DeviceOptions options = *given;
    if (!device_options_check(&options, err))
        return NULL;
    if (options.world_size > 1 && options.world_size != rank_info.ranks) {
        error_set(err, ERROR_USAGE, "-world_size is %d, but mpirun started %d; give -world_size %d, or leave it out",
                  options.world_size, rank_info.ranks, rank_info.ranks);
        return NULL;
    }
    if (options.threads == 0)
        options.threads = MAX(usable_cores() / rank_info.core_sharers, 1);
    Device *device = device_options_open(&options, own_gpu(&options, rank_info),
                                         rank_info.ranks > 1 ? "-gpu_ranks 0" : "-world_size 1 -gpu_ranks 0", err);
    if (device && !device->is_gpu)
        device->memory /= rank_info.local_ranks;
    return device;
}

/* Also narrows `device` to a type that every rank's has. */
static bool compare_ranks(ProcessGroup *world, Device *device, Error *err)
{
    const struct RankSetup {
        char version[32];
        int is_gpu, training_type;
    } own = {FERRY_VERSION, device->is_gpu, (int)device->training_type};
    AUTO_FREE struct RankSetup *all = distributed_gather(world, &own, sizeof own, err);
    if (!all)
        return false;
    for (int rank = 0; rank < distributed_rank(world).ranks; rank++) {
        if (strcmp(all[rank].version, all[0].version) != 0)
            return fail(err, "rank 0 has ferry %s, and rank %d has %s; install one version on all hosts",
                        all[0].version, rank, all[rank].version);
        if (all[rank].is_gpu != all[0].is_gpu)
            return fail_usage(err, "only one of ranks 0 and %d is on a GPU; give -gpu_ranks to all or to none", rank);
        if (all[rank].training_type != all[0].training_type)
            device->training_type = device->is_gpu ? TYPE_F16 : TYPE_F32;
    }
    return true;
}

static DataType choose_precision(PrecisionChoice choice, const Device *device)
{
    DataType own = device->training_type, asked = precision_type(choice, own);
    if (device_has_type(device, asked))
        return asked;
    log_warning("-model_dtype %s: this device (%s) does not train in that type; using %s.", type_name(asked),
                device->name, type_name(own));
    return own;
}

Device *train_open_device(TrainSettings *settings, ProcessGroup *world, Error *err)
{
    TrainConfig *config = &settings->config;
    Device *device = open_own_device(&settings->devices, distributed_rank(world), err);
    if (!device)
        return NULL;
    Device common = *device;
    bool ok = compare_ranks(world, &common, err);
    if (ok && distributed_is_root(world))
        config->precision = choose_precision(settings->model_dtype, &common);
    if (ok && distributed_broadcast(world, config, sizeof *config, err) &&
        distributed_agree(world, device_check_once(device, config->precision, err), err))
        return device;
    device_close(device);
    return NULL;
}

bool train_avoid_overflow(TrainSettings *settings, const ModelFile *start, Device *device, ProcessGroup *world,
                          Error *err)
{
    TrainConfig *config = &settings->config;
    if (config->precision != TYPE_F16)
        return true;
    config->precision = model_spec_safe_type(start ? &start->header.spec : &config->spec, TYPE_F16);
    if (!distributed_broadcast(world, &config->precision, sizeof config->precision, err))
        return false;
    if (config->precision == TYPE_F16)
        return true;
    if (distributed_is_root(world))
        log_line(settings->model_dtype == PRECISION_AUTO ? LOG_INFO : LOG_WARNING,
                 "This model can overflow in fp16, so it trains in fp32.");
    return distributed_agree(world, device_check_once(device, config->precision, err), err);
}
