/* Runs the forward and backward passes of batches within a memory budget. A batch that would not fit is split into
 * micro-batches with the same dropout, so only the rounding differs. A stop request interrupts the work. */
#pragma once

#include "core/distributed/all_reduce.h"
#include "data/dataset/batcher.h"
#include "models/network/model.h"
#include "models/train/statistics.h"

typedef struct Worker {
    const Model *model;
    Pass pass;
    size_t budget;  /* bytes for a pass */
    Totals *totals; /* on the device */
    RankInfo rank_info;
    Arena offsets; /* of the micro-batches */
} Worker;

/* On failure too, the worker is for worker_free. */
bool worker_create(Worker *worker, const Model *model, RankInfo rank_info, size_t budget, Error *err);
void worker_free(Worker *worker);

typedef struct PassOptions {
    bool training;
    uint64_t dropout_key;
    float smoothing, loss_scale;
    AllReduce *all_reduce; /* optional */
    float consistency;     /* the weight of the consistency loss, or 0 */
} PassOptions;

/* The bytes that the batch would need in one piece. Nothing is computed. */
size_t worker_dry_run(Worker *worker, const Batch *batch, const PassOptions *options);

#define ALL_BATCHES INT64_MAX

/* Gives the next `count` batches to the ranks round-robin, or fewer if they end or the pass fails. Adds the size of
 * each to `statistics`; and the loss of this rank's own to the totals, and in training their gradient to the model's.
 */
BatchStatus worker_run_batches(Worker *worker, Batcher *batches, int64_t count, const PassOptions *options,
                               Statistics *statistics, Error *err);
/* Waits for the device, and takes the totals from it. Fails if any work since the last call failed or was interrupted.
 */
bool worker_collect(Worker *worker, Totals *totals, Error *err);
