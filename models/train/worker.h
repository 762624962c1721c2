/* Takes batches through the model within a memory budget. One that would not fit goes through in parts, with the same
 * dropout, so only the rounding differs. A stop request cuts the work short. */
#pragma once

#include "models/train/report.h"

typedef struct Worker {
    const Model *model;
    Pass pass;
    size_t budget;  /* bytes for a pass */
    Totals *totals; /* on the device */
    Arena offsets;  /* of the parts of a batch */
} Worker;

/* On failure too, the worker is for worker_free. */
bool worker_create(Worker *worker, const Model *model, size_t budget, Error *err);
void worker_free(Worker *worker);

typedef struct Task {
    bool training;
    uint64_t dropout_key;
    float smoothing, loss_scale;
} Task;

/* The bytes that the batch would need in one piece. Nothing is computed. */
size_t worker_rehearse(Worker *worker, const Batch *batch, bool training);
/* Adds the batch's loss to the totals, in training its gradient to the model's, and its size to `statistics`. */
void worker_run(Worker *worker, const Batch *batch, const Task *task, Statistics *statistics);
/* Waits for the device, and takes the totals from it. Fails if any work since the last call failed or was cut short. */
bool worker_collect(Worker *worker, Totals *totals, Error *err);
