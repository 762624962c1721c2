#include "models/train/worker.h"

#include "models/network/consistency.h"

bool worker_create(Worker *worker, const Model *model, RankInfo rank_info, size_t budget, Error *err)
{
    Device *device = model->parameters.device;
    *worker = (Worker){model, pass_create(device, model->precision), budget,
                       device->kernels->allocate(device, sizeof(Totals)), rank_info};
    worker->pass.interruptible = true;
    if (!worker->totals)
        return fail(err, "out of memory");
    device->kernels->zero(device, worker->totals, sizeof(Totals));
    return true;
}

void worker_free(Worker *worker)
{
    if (worker->totals)
        worker->pass.device->kernels->release(worker->pass.device, worker->totals);
    pass_free(&worker->pass);
    arena_free(&worker->offsets);
    *worker = (Worker){0};
}

static void add_loss(Worker *worker, const Batch *batch, int first_sentence, const PassOptions *options)
{
    if (options->consistency > 0)
        consistency_loss(&worker->pass, worker->model, batch, first_sentence, options->smoothing, options->consistency,
                         worker->totals);
    else
        model_loss(&worker->pass, worker->model, batch, first_sentence, options->smoothing, worker->totals);
}

size_t worker_dry_run(Worker *worker, const Batch *batch, const PassOptions *options)
{
    pass_begin_dry_run(&worker->pass, options->training);
    add_loss(worker, batch, 0, options);
    return worker->pass.bytes;
}

static Batch micro_batch(Worker *worker, const Batch *batch, int first, int count)
{
    Batch part;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const int32_t *whole = batch->side[side].offsets + first;
        int32_t *offsets = arena_take(&worker->offsets, (count + 1) * sizeof *offsets);
        for (int i = 0; i <= count; i++)
            offsets[i] = whole[i] - whole[0];
        part.side[side] = (Sentences){count, batch->side[side].ids + whole[0], offsets};
    }
    return part;
}

static void run_in_parts(Worker *worker, const Batch *batch, const PassOptions *options, Statistics *statistics)
{
    const int count = batch->side[SOURCE].count;
    if (count > 1 && worker_dry_run(worker, batch, options) > worker->budget) {
        Batch first = micro_batch(worker, batch, 0, count / 2),
              second = micro_batch(worker, batch, count / 2, count - count / 2);
        PassOptions earlier = *options;
        earlier.all_reduce = NULL;
        run_in_parts(worker, &first, &earlier, statistics);
        run_in_parts(worker, &second, options, statistics);
        return;
    }
    pass_begin(&worker->pass, options->training, options->dropout_key);
    worker->pass.loss_scale = options->loss_scale;
    worker->pass.gradient_hook = all_reduce_hook(options->all_reduce);
    add_loss(worker, batch, (int)statistics->sentences, options);
    statistics_count(statistics, batch);
}

BatchStatus worker_run_batches(Worker *worker, Batcher *batches, int64_t count, const PassOptions *options,
                               Statistics *statistics, Error *err)
{
    const RankInfo rank_info = worker->rank_info;
    for (int64_t taken = 0; taken < count; taken++) {
        Batch batch;
        const BatchStatus status = batcher_next(batches, &batch, err);
        if (status != BATCH_READ)
            return status;
        if (taken % rank_info.ranks == rank_info.rank) {
            PassOptions own = *options;
            own.all_reduce = count - taken <= rank_info.ranks ? options->all_reduce : NULL;
            arena_rewind(&worker->offsets);
            run_in_parts(worker, &batch, &own, statistics);
        } else {
            statistics_count(statistics, &batch);
        }
        if (pass_has_failed(&worker->pass))
            break;
    }
    return BATCH_READ;
}

bool worker_collect(Worker *worker, Totals *totals, Error *err)
{
    Device *device = worker->pass.device;
    device->kernels->download(device, totals, worker->totals, sizeof *totals);
    device->kernels->zero(device, worker->totals, sizeof *totals);
    return pass_finish(&worker->pass, err);
}
