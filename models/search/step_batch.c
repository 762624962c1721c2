#include "models/search/step_batch.h"

#include "core/base/memory.h"
#include "tokenizers/vocab.h"

#include <math.h>

void step_batch_free(StepBatch *batch)
{
    free(batch->histories);
    free(batch->tokens);
    free(batch->forced);
    free(batch->wanted);
    free(batch->draws);
    free(batch->ban_offsets);
    free(batch->bans);
}

static void grow(StepBatch *batch)
{
    RESERVE(batch->histories, batch->capacity, (size_t)batch->count + 1);
    batch->tokens = mem_resize(batch->tokens, batch->capacity, sizeof *batch->tokens);
    batch->forced = mem_resize(batch->forced, batch->capacity, sizeof *batch->forced);
    batch->wanted = mem_resize(batch->wanted, batch->capacity, sizeof *batch->wanted);
    batch->draws = mem_resize(batch->draws, batch->capacity, sizeof *batch->draws);
    batch->ban_offsets = mem_resize(batch->ban_offsets, batch->capacity + 1, sizeof *batch->ban_offsets);
    batch->ban_offsets[0] = 0;
}

void step_batch_add(StepBatch *batch, History history, int32_t token, int32_t forced, float draw)
{
    if ((size_t)batch->count == batch->capacity)
        grow(batch);
    int row = batch->count++;
    batch->histories[row] = history;
    batch->tokens[row] = token;
    batch->forced[row] = batch->wanted[row] = forced;
    batch->draws[row] = draw;
    batch->ban_offsets[row + 1] = batch->ban_offsets[row];
}

void step_batch_want(StepBatch *batch, int32_t id)
{
    batch->wanted[batch->count - 1] = id;
}

static int ban_count(const StepBatch *batch, int row)
{
    return batch->ban_offsets[row + 1] - batch->ban_offsets[row];
}

static bool is_banned(const StepBatch *batch, int row, int32_t id)
{
    for (int i = batch->ban_offsets[row]; i < batch->ban_offsets[row + 1]; i++)
        if (batch->bans[i] == id)
            return true;
    return false;
}

void step_batch_ban(StepBatch *batch, int32_t id, int output_limit)
{
    int row = batch->count - 1;
    if (id >= output_limit || is_banned(batch, row, id) || ban_count(batch, row) == output_limit - 1)
        return;
    int32_t *end = &batch->ban_offsets[row + 1];
    RESERVE(batch->bans, batch->ban_capacity, (size_t)*end + 1);
    batch->bans[(*end)++] = id;
}

static Sampling sampling_of(const StepBatch *batch, const SearchConfig *config)
{
    /* Near zero only the best token is ever drawn, and dividing by the temperature would overflow. */
    bool is_greedy = config->temperature < 1e-20;
    return (Sampling){
        .temperature = is_greedy ? 1 : (float)config->temperature,
        .top_k = is_greedy ? 1 : MAX(config->top_k, 0),
        .top_p = (float)config->top_p,
        .draws = batch->draws,
        .forbidden = {batch->count, batch->bans, batch->ban_offsets},
    };
}

/* A run that diverged leaves weights whose every prediction is NaN, and then the ids mean nothing. */
static bool check_finite(const StepBatch *batch, Predictor *predictor, Error *err)
{
    bool finite = true;
    for (int row = 0; row < batch->count; row++)
        finite &= isfinite(batch->prediction.log_probs[(size_t)row * batch->best]) != 0;
    if (finite)
        return true;
    for (int row = 0; row < batch->count; row++)
        predictor_release(predictor, batch->prediction.histories[row]);
    return fail(err, "the model's scores are not numbers, so its training diverged; try an earlier checkpoint");
}

bool step_batch_predict(StepBatch *batch, Predictor *predictor, const SearchConfig *config, int vocab_size,
                        int output_limit, Error *err)
{
    int most_bans = 0;
    bool any_wanted = false;
    for (int row = 0; row < batch->count; row++) {
        most_bans = MAX(most_bans, ban_count(batch, row));
        any_wanted |= batch->wanted[row] != NO_ID;
    }
    bool samples = search_samples(config);
    Sampling sampling = sampling_of(batch, config);
    /* One row may have to fill a whole beam, even if its bans are its best candidates. */
    batch->best = samples ? 1 : MIN(config->beam_size + most_bans, output_limit);
    Query query = {
        .count = batch->count,
        .histories = batch->histories,
        .tokens = batch->tokens,
        .best = batch->best,
        .wanted = any_wanted ? batch->wanted : NULL,
        .sampling = samples ? &sampling : NULL,
        .excluded = vocab_size - output_limit,
    };
    return predictor_step(predictor, &query, &batch->prediction, err) && check_finite(batch, predictor, err);
}

bool step_batch_next_candidate(const StepBatch *batch, int row, int *cursor, Candidate *candidate)
{
    const Prediction *prediction = &batch->prediction;
    if (batch->forced[row] != NO_ID) {
        *candidate = (Candidate){batch->forced[row], prediction->wanted_log_probs[row]};
        return (*cursor)++ == 0;
    }
    while (*cursor < batch->best) {
        size_t index = (size_t)row * batch->best + (*cursor)++;
        *candidate = (Candidate){prediction->ids[index], prediction->log_probs[index]};
        if (!is_banned(batch, row, candidate->token))
            return true;
    }
    return false;
}
