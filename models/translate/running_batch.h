/* Sentences that are searched together: their slots, and the predictor that holds their KV cache. A step may run on the
 * batch's own thread. Then nothing but running_batch_wait may touch the batch, or the results of its segments. */
#pragma once

#include "models/translate/packed_ids.h"
#include "models/translate/slot.h"

typedef struct RunningBatch {
    LoadedModel *model;
    Device *own_device; /* NULL, or another stream of the model's GPU, which needs no lock */
    ThreadPool *pool;   /* from the first step in the background on */
    SlotContext context;

    Slot **slots; /* the running ones, oldest first, and then the spare ones */
    int running, slot_count;
    size_t slot_capacity;
    int64_t cost; /* of the running sentences */

    StepBatch rows;
    PackedIds packed[SIDE_COUNT];
    History *histories;
    float *gold_scores;
    size_t history_capacity, gold_capacity;

    bool in_background, failed; /* of the last step */
    Error error;
} RunningBatch;

/* It takes over `own_device`. The config and the model must outlive it. */
RunningBatch *running_batch_create(const TranslatorConfig *config, LoadedModel *model, Device *own_device);
void running_batch_free(RunningBatch *batch);

/* The sentence starts in the next step. */
void running_batch_add(RunningBatch *batch, PendingSegment *pending, int sentence, int cost);
void running_batch_remove(RunningBatch *batch, int slot);

/* Starts the new sentences, adds a token to every running one, and renders those that end. Their slots are then
 * `is_done`. A failure sets `failed`, and the step may be tried again. */
void running_batch_step(RunningBatch *batch);
/* The same on the batch's own thread. It returns at once. */
void running_batch_step_in_background(RunningBatch *batch);
void running_batch_wait(RunningBatch *batch);

/* Calls pending_finish, with the batch's predictor. */
bool running_batch_finish_segment(RunningBatch *batch, PendingSegment *pending, Error *err);
