#include "models/translate/running_batch.h"

#include "core/base/memory.h"

static void lock_device(RunningBatch *batch)
{
    if (!batch->own_device)
        pthread_mutex_lock(&batch->model->lock);
}

static void unlock_device(RunningBatch *batch)
{
    if (!batch->own_device)
        pthread_mutex_unlock(&batch->model->lock);
}

RunningBatch *running_batch_create(const TranslatorConfig *config, LoadedModel *model, Device *own_device)
{
    RunningBatch *batch = mem_alloc(1, sizeof *batch);
    batch->model = model;
    batch->own_device = own_device;
    pthread_mutex_lock(&model->lock);
    Predictor *predictor = predictor_create(model->networks, model->count, model->average_probabilities);
    batch->failed = own_device && !predictor_use_device(predictor, own_device, &batch->error);
    pthread_mutex_unlock(&model->lock);
    slot_context_init(&batch->context, config, predictor, model->codec, input_kind_of(model->codec));
    return batch;
}

void running_batch_free(RunningBatch *batch)
{
    if (!batch)
        return;
    running_batch_wait(batch);
    pool_free(batch->pool);
    for (int i = 0; i < batch->slot_count; i++)
        slot_free(batch->slots[i]);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        packed_ids_free(&batch->packed[side]);
    slot_context_free(&batch->context);
    lock_device(batch);
    predictor_free(batch->context.predictor);
    unlock_device(batch);
    device_close(batch->own_device);
    step_batch_free(&batch->rows);
    free(batch->slots);
    free(batch->histories);
    free(batch->gold_scores);
    free(batch);
}

void running_batch_add(RunningBatch *batch, PendingSegment *pending, int sentence, int cost)
{
    if (batch->running == batch->slot_count) {
        RESERVE(batch->slots, batch->slot_capacity, (size_t)++batch->slot_count);
        batch->slots[batch->running] = slot_create(&batch->context);
    }
    Slot *slot = batch->slots[batch->running++];
    slot->pending = pending;
    slot->sentence = sentence;
    slot->cost = cost;
    slot->is_new = true;
    slot->is_done = false;
    batch->cost += cost;
}

void running_batch_remove(RunningBatch *batch, int slot)
{
    Slot **slots = batch->slots, *removed = slots[slot];
    beam_stop(removed->beam);
    batch->cost -= removed->cost;
    batch->running--;
    memmove(slots + slot, slots + slot + 1, (size_t)(batch->running - slot) * sizeof *slots);
    slots[batch->running] = removed;
    batch->failed &= batch->running > 0;
}

/* A segment is scored whole, when its first sentence starts. */
static bool is_scored(const Slot *slot)
{
    return slot->pending->score_target && slot->sentence == 0;
}

static bool score_targets(RunningBatch *batch, Slot *const *admitted, int count, Error *err)
{
    Batch pairs;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        batch->packed[side].count = 0;
        for (int i = 0; i < count; i++)
            if (is_scored(admitted[i]))
                packed_ids_add(&batch->packed[side], &admitted[i]->pending->lines[side]);
        pairs.side[side] = packed_ids_view(&batch->packed[side]);
    }
    if (pairs.side[SOURCE].count == 0)
        return true;
    RESERVE(batch->gold_scores, batch->gold_capacity, count);
    const float *score = batch->gold_scores;
    if (!predictor_score(batch->context.predictor, &pairs, batch->gold_scores, err))
        return false;
    for (int i = 0; i < count; i++)
        if (is_scored(admitted[i]))
            admitted[i]->pending->translation.gold.score = *score++;
    return true;
}

/* The new slots are the last ones. */
static bool prepare_new_slots(RunningBatch *batch, Error *err)
{
    int first = batch->running;
    while (first > 0 && batch->slots[first - 1]->is_new)
        slot_prepare(batch->slots[--first]);
    if (!score_targets(batch, batch->slots + first, batch->running - first, err))
        return false;
    for (int i = first; i < batch->running; i++)
        batch->slots[i]->is_new = false;
    return true;
}

/* Runs the encoder on the new attempts, and starts their beams. */
static bool start_searches(RunningBatch *batch, Error *err)
{
    PackedIds *packed = &batch->packed[SOURCE];
    packed->count = 0;
    for (int i = 0; i < batch->running; i++)
        if (batch->slots[i]->awaits_encoder)
            packed_ids_add(packed, batch->slots[i]->source);
    if (packed->count == 0)
        return true;
    const Sentences sources = packed_ids_view(packed);
    const History *history = RESERVE(batch->histories, batch->history_capacity, packed->count);
    if (!predictor_start(batch->context.predictor, &sources, batch->histories, err))
        return false;
    for (int i = 0; i < batch->running; i++)
        if (batch->slots[i]->awaits_encoder)
            slot_start_search(batch->slots[i], *history++);
    return true;
}

/* Runs the decoder for one token of every live hypothesis. */
static bool advance_slots(RunningBatch *batch, Error *err)
{
    const SearchRules *rules = &batch->context.rules;
    StepBatch *rows = &batch->rows;
    rows->count = 0;
    for (int i = 0; i < batch->running; i++)
        beam_add_rows(batch->slots[i]->beam, rows);
    if (rows->count == 0)
        return true;
    if (!step_batch_predict(rows, batch->context.predictor, &rules->config, rules->vocab_size, rules->output_limit,
                            err))
        return false;
    for (int i = 0; i < batch->running; i++) {
        beam_advance(batch->slots[i]->beam, rows);
        batch->slots[i]->pending->translation.steps += !batch->slots[i]->attempt.is_copy;
    }
    return true;
}

/* Runs after every beam has advanced, since rendering may use the predictor. */
static bool finish_attempts(RunningBatch *batch, Error *err)
{
    for (int i = 0; i < batch->running; i++) {
        Slot *slot = batch->slots[i];
        if (!slot->is_done && beam_is_finished(slot->beam) && !slot_finish_attempt(slot, &slot->is_done, err))
            return false;
    }
    return true;
}

void running_batch_step(RunningBatch *batch)
{
    Error *err = &batch->error;
    lock_device(batch);
    batch->failed = !prepare_new_slots(batch, err) || !start_searches(batch, err) || !advance_slots(batch, err) ||
                    !finish_attempts(batch, err);
    unlock_device(batch);
}

static void step_task(void *batch, int task, int thread)
{
    (void)task, (void)thread;
    running_batch_step(batch);
}

void running_batch_step_in_background(RunningBatch *batch)
{
    if (!batch->pool)
        batch->pool = pool_create(2, &batch->error);
    batch->in_background = batch->pool != NULL;
    batch->failed = !batch->pool;
    if (batch->pool)
        pool_start(batch->pool, 1, step_task, batch);
}

void running_batch_wait(RunningBatch *batch)
{
    if (batch->in_background)
        pool_finish(batch->pool);
    batch->in_background = false;
}

bool running_batch_finish_segment(RunningBatch *batch, PendingSegment *pending, Error *err)
{
    lock_device(batch);
    const bool ok = pending_finish(pending, batch->context.renderer.aligner, batch->model->codec, err);
    unlock_device(batch);
    return ok;
}
