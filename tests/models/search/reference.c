#include "tests/models/search/reference.h"

#include "core/base/memory.h"
#include "tests/support/support.h"

#include <math.h>

typedef struct Problem {
    const Script *script;
    const SearchConfig *config;
    const Sequence *source, *prefix;
} Problem;

/* Whether the last n tokens also occur earlier, and hold no exempt token. */
static bool ends_in_repeat(const Sequence *sequence, const SearchConfig *config)
{
    int n = config->blocked_ngram, last = sequence->length - n;
    if (n == 0 || last < 0)
        return false;
    for (int i = last; config->exempt_count > 0 && i < sequence->length; i++)
        if (sequence->ids[i] == FIRST_LETTER + config->exempt_tokens[0][0] - 'a')
            return false;
    for (int start = 0; start < last; start++)
        if (memcmp(&sequence->ids[start], &sequence->ids[last], n * sizeof(int32_t)) == 0)
            return true;
    return false;
}

static bool allowed(const Problem *problem, const Sequence *sequence)
{
    int step = sequence->length;
    int32_t token = sequence->ids[step - 1];
    if (step <= problem->prefix->length)
        return token == problem->prefix->ids[step - 1];
    if (token == END && step <= problem->prefix->length + problem->config->min_length)
        return false;
    return !(token == UNKNOWN && problem->config->ban_unknown) && !ends_in_repeat(sequence, problem->config);
}

/* Stable, best first. */
static void sort_sequences(Sequence *sequences, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && sequences[j].score > sequences[j - 1].score; j--) {
            Sequence swap = sequences[j];
            sequences[j] = sequences[j - 1];
            sequences[j - 1] = swap;
        }
}

static int expand(const Problem *problem, const Sequence *live, int live_count, Sequence *all)
{
    int count = 0;
    for (int i = 0; i < live_count; i++) {
        uint64_t context = script_begin(problem->script, problem->source->ids, problem->source->length);
        for (int j = 0; j < live[i].length; j++)
            context = script_follow(context, live[i].ids[j]);
        float log_probs[MAX_VOCAB];
        script_log_probs(problem->script, context, log_probs);
        for (int32_t token = 0; token < problem->script->vocab_size; token++) {
            Sequence next = live[i];
            next.ids[next.length++] = token;
            next.score += log_probs[token];
            if (allowed(problem, &next))
                all[count++] = next;
        }
    }
    sort_sequences(all, count);
    return MIN(count, problem->config->beam_size);
}

static float penalty_at(const SearchConfig *config, int step)
{
    if (config->length_penalty == PENALTY_WU)
        return (float)pow((6.0 + step) / 6, config->alpha);
    return config->length_penalty == PENALTY_NONE ? 1 : (float)step + 1;
}

static int count_at_least(const Sequence *sequences, int count, float score)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        found += sequences[i].score >= score;
    return found;
}

void reference_search(const Script *script, const SearchConfig *config, const Sequence *source, const Sequence *prefix,
                      Sequence *best)
{
    static Sequence top[MAX_REFERENCE_BEAM * MAX_VOCAB], stored[MAX_REFERENCE_BEAM * MAX_SCRIPT_TOKENS];
    Problem problem = {script, config, source, prefix};
    Sequence live[MAX_REFERENCE_BEAM] = {0};
    int live_count = 1, stored_count = 0;
    bool top_ended = false, done = false;
    float best_per_token = -1e10F;
    for (int step = 1; !done; step++) {
        int count = expand(&problem, live, live_count, top);
        float penalty = penalty_at(config, step);
        live_count = 0;
        for (int k = 0; k < count; k++) {
            bool ended = top[k].ids[step - 1] == END;
            if (!ended && step < prefix->length + config->max_length) {
                live[live_count++] = top[k];
                continue;
            }
            Sequence *finished = &stored[stored_count++];
            *finished = top[k];
            finished->length -= ended;
            finished->score /= penalty;
            best_per_token = fmaxf(best_per_token, finished->score / (float)(step + 2));
            top_ended |= k == 0;
        }
        bool stop = top_ended;
        if (config->ratio > 0)
            stop = top[0].score / penalty / (float)(source->length * config->ratio) <= best_per_token;
        else if (stop && config->length_penalty == PENALTY_PATIENT_AVERAGE && live_count > 0)
            stop = step + 1 >= prefix->length + config->max_length ||
                   count_at_least(stored, stored_count, live[0].score / penalty_at(config, step + 3)) >= config->n_best;
        const bool may_stop =
            live_count < count || (config->length_penalty == PENALTY_PATIENT_AVERAGE && config->ratio <= 0);
        done = live_count == 0 || (may_stop && stop && stored_count >= config->n_best);
    }
    expect(stored_count >= config->n_best, "the reference found only %d translations", stored_count);
    sort_sequences(stored, stored_count);
    memcpy(best, stored, config->n_best * sizeof *best);
}
