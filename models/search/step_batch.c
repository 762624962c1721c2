#include "models/search/step_batch.h"

#include "core/base/memory.h"
#include "tokenizers/vocab.h"

#include <math.h>
#include <stdlib.h>

void step_batch_clear(StepBatch *rows)
{
    rows->count = 0;
}

void step_batch_free(StepBatch *rows)
{
    free(rows->histories);
    free(rows->tokens);
    free(rows->forced);
    free(rows->draws);
    free(rows->ban_offsets);
    free(rows->bans);
    *rows = (StepBatch){0};
}

static void grow(StepBatch *rows)
{
    RESERVE(rows->histories, rows->capacity, (size_t)rows->count + 1);
    rows->tokens = mem_resize(rows->tokens, rows->capacity, sizeof *rows->tokens);
    rows->forced = mem_resize(rows->forced, rows->capacity, sizeof *rows->forced);
    rows->draws = mem_resize(rows->draws, rows->capacity, sizeof *rows->draws);
    rows->ban_offsets = mem_resize(rows->ban_offsets, rows->capacity + 1, sizeof *rows->ban_offsets);
    rows->ban_offsets[0] = 0;
}

void step_batch_add(StepBatch *rows, History history, int32_t token, int32_t forced, float draw)
{
    if ((size_t)rows->count == rows->capacity)
        grow(rows);
    int row = rows->count++;
    rows->histories[row] = history;
    rows->tokens[row] = token;
    rows->forced[row] = forced;
    rows->draws[row] = draw;
    rows->ban_offsets[row + 1] = rows->ban_offsets[row];
}

static int ban_count(const StepBatch *rows, int row)
{
    return rows->ban_offsets[row + 1] - rows->ban_offsets[row];
}

static bool is_banned(const StepBatch *rows, int row, int32_t id)
{
    for (int i = rows->ban_offsets[row]; i < rows->ban_offsets[row + 1]; i++)
        if (rows->bans[i] == id)
            return true;
    return false;
}

void step_batch_ban(StepBatch *rows, int32_t id, int vocab_size)
{
    int row = rows->count - 1;
    if (is_banned(rows, row, id) || ban_count(rows, row) == vocab_size - 1)
        return;
    int32_t *end = &rows->ban_offsets[row + 1];
    RESERVE(rows->bans, rows->ban_capacity, (size_t)*end + 1);
    rows->bans[(*end)++] = id;
}

static Sampling sampling_of(const StepBatch *rows, const SearchConfig *config)
{
    /* Near zero only the best token is ever drawn, and dividing by the temperature would overflow. */
    bool frozen = config->temperature < 1e-20;
    return (Sampling){
        .temperature = frozen ? 1 : (float)config->temperature,
        .top_k = frozen ? 1 : MAX(config->top_k, 0),
        .top_p = (float)config->top_p,
        .draws = rows->draws,
        .forbidden = {rows->count, rows->bans, rows->ban_offsets},
    };
}

/* A run that diverged leaves weights whose every prediction is NaN, and then the ids mean nothing. */
static bool check_numbers(const StepBatch *rows, Predictor *predictor, Error *err)
{
    bool numbers = true;
    for (int row = 0; row < rows->count; row++)
        numbers &= isfinite(rows->prediction.log_probs[(size_t)row * rows->best]) != 0;
    if (numbers)
        return true;
    for (int row = 0; row < rows->count; row++)
        predictor_release(predictor, rows->prediction.histories[row]);
    return fail(err, "the model's scores are not numbers, so its training diverged; try an earlier checkpoint");
}

bool step_batch_predict(StepBatch *rows, Predictor *predictor, const SearchConfig *config, int vocab_size, Error *err)
{
    int most_bans = 0;
    bool any_forced = false;
    for (int row = 0; row < rows->count; row++) {
        most_bans = MAX(most_bans, ban_count(rows, row));
        any_forced |= rows->forced[row] != NO_ID;
    }
    bool samples = search_samples(config);
    Sampling sampling = sampling_of(rows, config);
    /* One row may have to fill a whole beam, even if its bans are its best candidates. */
    rows->best = samples ? 1 : MIN(config->beam_size + most_bans, vocab_size);
    Query query = {
        .count = rows->count,
        .histories = rows->histories,
        .tokens = rows->tokens,
        .best = rows->best,
        .wanted = any_forced ? rows->forced : NULL,
        .sampling = samples ? &sampling : NULL,
    };
    return predictor_step(predictor, &query, &rows->prediction, err) && check_numbers(rows, predictor, err);
}

bool step_batch_next_candidate(const StepBatch *rows, int row, int *cursor, Candidate *candidate)
{
    const Prediction *prediction = &rows->prediction;
    if (rows->forced[row] != NO_ID) {
        *candidate = (Candidate){rows->forced[row], prediction->wanted_log_probs[row]};
        return (*cursor)++ == 0;
    }
    while (*cursor < rows->best) {
        size_t index = (size_t)row * rows->best + (*cursor)++;
        *candidate = (Candidate){prediction->ids[index], prediction->log_probs[index]};
        if (!is_banned(rows, row, candidate->token))
            return true;
    }
    return false;
}
