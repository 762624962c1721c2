#include "cmd/train/ranks.h"

#include "core/base/limits.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "models/check/check.h"

#include <stdlib.h>

bool train_team_assemble(const TrainSettings *settings, Team **team, Error *err)
{
    const DeviceOptions *options = &settings->devices;
    const int world = options->world_size, cards = options->gpu_ranks.count;
    if (team_was_launched())
        return (*team = team_join(settings->timeout, err)) != NULL;
    if (!device_options_check(options, err))
        return false;
    if (world == 1)
        return true;
    if (cards == 0)
        return fail_usage(err,
                          "-world_size %d needs -gpu_ranks, from 0 to %d; to train on several CPUs, leave it out and "
                          "run `mpirun -np %d ferry train ...`",
                          world, world - 1, world);
    if (cards < world)
        return fail_usage(err,
                          "-world_size %d has more GPUs than -gpu_ranks, but hosts do not meet at -master_ip; give "
                          "-world_size %d, or run `mpirun -np %d --host ... ferry train -gpu_ranks 0 ...` once",
                          world, cards, world);
    return (*team = team_fork(world, settings->timeout, err)) != NULL;
}

static int own_card(const DeviceOptions *options, Seat seat)
{
    const int first = device_options_card(options);
    if (first == NO_CARD || team_was_launched())
        return first == NO_CARD ? NO_CARD : first + seat.local_rank;
    for (int card = 0; card < options->gpu_ranks.count; card++)
        if (options->gpu_ranks.items[card] == seat.rank)
            return card;
    return first;
}

static Device *open_own_device(const DeviceOptions *given, Seat seat, Error *err)
{
    DeviceOptions options = *given;
    if (!device_options_check(&options, err))
        return NULL;
    if (options.world_size > 1 && options.world_size != seat.ranks) {
        error_set(err, ERROR_USAGE, "-world_size is %d, but mpirun started %d; give -world_size %d, or leave it out",
                  options.world_size, seat.ranks, seat.ranks);
        return NULL;
    }
    if (options.threads == 0)
        options.threads = MAX(usable_cores() / seat.core_sharers, 1);
    Device *device = device_options_open(&options, own_card(&options, seat),
                                         seat.ranks > 1 ? "-gpu_ranks 0" : "-world_size 1 -gpu_ranks 0", err);
    if (device && !device->is_card)
        device->memory /= seat.local_ranks;
    return device;
}

/* Also narrows `device` to a type that every rank's has. */
static bool compare_ranks(Team *team, Device *device, Error *err)
{
    const struct Outfit {
        char version[32];
        int is_card, training_type;
    } own = {FERRY_VERSION, device->is_card, (int)device->training_type};
    struct Outfit *all = team_gather(team, &own, sizeof own, err);
    bool ok = all != NULL;
    for (int rank = 0; ok && rank < team_seat(team).ranks; rank++) {
        if (strcmp(all[rank].version, all[0].version) != 0)
            ok = fail(err, "rank 0 has ferry %s, and rank %d has %s; install one version on all hosts", all[0].version,
                      rank, all[rank].version);
        else if (all[rank].is_card != all[0].is_card)
            ok = fail_usage(err, "only one of ranks 0 and %d is on a GPU; give -gpu_ranks to all or to none", rank);
        else if (all[rank].training_type != all[0].training_type)
            device->training_type = device->is_card ? TYPE_F16 : TYPE_F32;
    }
    free(all);
    return ok;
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

Device *train_team_open_device(TrainSettings *settings, Team *team, Error *err)
{
    TrainConfig *config = &settings->config;
    Device *device = open_own_device(&settings->devices, team_seat(team), err);
    if (!device)
        return NULL;
    Device common = *device;
    bool ok = compare_ranks(team, &common, err);
    if (ok && team_leads(team))
        config->precision = choose_precision(settings->model_dtype, &common);
    if (ok && team_broadcast(team, config, sizeof *config, err) &&
        team_agree(team, device_check_once(device, config->precision, err), err))
        return device;
    device_close(device);
    return NULL;
}
