#include "models/search/constraints.h"

#include "core/base/memory.h"
#include "tokenizers/vocab.h"

#include <math.h>

enum { MAX_BANKS = 2 * MAX_CONSTRAINTS + 1, NONE = -1 };

/* A phrase in its rival's place pays this share of what it costs beyond the rival. That is enough to prefer the article
 * that agrees with it. */
static const float replacement_share = 0.25F;
static const float rival_penalty = 8;

static bool is_met(ConstraintState state, int index)
{
    return state.met >> index & 1;
}

/* After the next token of that phrase. */
static ConstraintState write_token(Constraints constraints, ConstraintState state, int index)
{
    if (state.written + 1 == constraints.items[index].count)
        return (ConstraintState){state.met | 1U << index};
    return (ConstraintState){state.met, index, state.written + 1, state.replaces};
}

static ConstraintState advance(Constraints constraints, ConstraintState state, int32_t token)
{
    for (int i = 0; i < constraints.count; i++) {
        const Constraint *phrase = &constraints.items[i];
        if (!is_met(state, i) && phrase->count > state.written && phrase->ids[state.written] == token &&
            memcmp(phrase->ids, constraints.items[state.open].ids, state.written * sizeof *phrase->ids) == 0)
            return write_token(constraints, state, i);
    }
    const ConstraintState closed = {state.met};
    return state.written ? advance(constraints, closed, token) : closed;
}

int32_t constraints_next_token(Constraints constraints, ConstraintState state)
{
    if (constraints_are_met(constraints, state))
        return NO_ID;
    return constraints.items[state.written ? state.open : __builtin_ctz(~state.met)].ids[state.written];
}

/* The constraint whose rival the token is at this position, an unmet one if there is one; or NONE. */
static int find_rival(const Allocation *allocation, ConstraintState state, int32_t token)
{
    int found = NONE;
    for (int i = 0; i < allocation->constraints.count; i++) {
        const Rival rival = allocation->constraints.items[i].rival;
        if (rival.token == token && rival.first <= allocation->position && allocation->position < rival.end &&
            (found == NONE || is_met(state, found)))
            found = i;
    }
    return found;
}

/* Of a row's extensions that come to the same, only the best is kept. */
static void add(Allocation *allocation, Extension extension)
{
    for (size_t i = allocation->count; i-- > 0 && allocation->extensions[i].row == extension.row;) {
        Extension *other = &allocation->extensions[i];
        if (other->token != extension.token || other->state.replaces != extension.state.replaces)
            continue;
        if (extension.log_prob > other->log_prob)
            *other = extension;
        return;
    }
    RESERVE(allocation->extensions, allocation->capacity, allocation->count + 1);
    allocation->extensions[allocation->count++] = extension;
}

void allocation_add(Allocation *allocation, const StepBatch *batch, int row, float log_prob, ConstraintState state)
{
    const Constraints constraints = allocation->constraints;
    const int32_t wanted = batch->wanted[row];
    if (wanted != NO_ID) {
        const float own = batch->prediction.wanted_log_probs[row];
        add(allocation, (Extension){row, wanted, log_prob + own * (state.replaces ? replacement_share : 1),
                                    state.replaces ? write_token(constraints, state, state.open)
                                                   : advance(constraints, state, wanted)});
    }
    /* A hypothesis that the model would end goes on only to meet its constraints, or it would ramble. */
    const bool would_end = batch->prediction.ids[(size_t)row * batch->best] == allocation->end;
    if (state.replaces || batch->forced[row] != NO_ID || (would_end && wanted != NO_ID))
        return;
    Candidate own;
    for (int i = 0, cursor = 0; i < allocation->best && step_batch_next_candidate(batch, row, &cursor, &own); i++) {
        const int rival = find_rival(allocation, state, own.token);
        const ConstraintState next = advance(constraints, state, own.token);
        const bool is_needed = next.met != state.met || (state.written && next.written > state.written);
        const float penalty = rival != NONE && !is_needed ? rival_penalty : 0;
        add(allocation, (Extension){row, own.token, log_prob + own.log_prob - penalty, next});
        if (rival == NONE || is_met(state, rival) || is_needed)
            continue;
        /* Only the wanted token's probability is known. */
        const int32_t first = constraints.items[rival].ids[0];
        const float extra =
            first == wanted ? fmaxf(own.log_prob - batch->prediction.wanted_log_probs[row], 0) : rival_penalty;
        add(allocation, (Extension){row, first, log_prob + own.log_prob - replacement_share * extra,
                                    write_token(constraints, (ConstraintState){state.met, .replaces = true}, rival)});
    }
}

static int best_first(const void *left, const void *right)
{
    const Extension *a = left, *b = right;
    if (a->log_prob != b->log_prob)
        return a->log_prob < b->log_prob ? 1 : -1;
    if (a->row != b->row)
        return a->row - b->row;
    return a->token != b->token ? a->token - b->token : b->state.replaces - a->state.replaces;
}

/* Only hypotheses that have come equally far have comparable scores. Those share a bank. */
static int bank_of(const Extension *extension)
{
    return 2 * __builtin_popcount(extension->state.met) + (extension->state.written > 0);
}

/* Drops each extension that scores worse than one which has met more. */
static void drop_dominated(Allocation *allocation)
{
    size_t kept = 0;
    int highest = 0;
    for (size_t i = 0; i < allocation->count; i++) {
        const int bank = bank_of(&allocation->extensions[i]);
        if (bank < highest)
            continue;
        highest = bank - bank % 2;
        allocation->extensions[kept++] = allocation->extensions[i];
    }
    allocation->count = kept;
}

/* The banks take turns, the highest first. The extension that has come furthest is always chosen, or new starts on an
 * unlikely phrase would push out every hypothesis that is paying for it. */
int allocation_choose(Allocation *allocation, int width, Extension *chosen)
{
    qsort(allocation->extensions, allocation->count, sizeof *allocation->extensions, best_first);
    drop_dominated(allocation);
    const Extension *all = allocation->extensions, *end = all + allocation->count, *furthest = all;
    int available[MAX_BANKS] = {0}, places[MAX_BANKS] = {0}, count = 0;
    for (const Extension *own = all; own < end; own++) {
        available[bank_of(own)]++;
        if (bank_of(own) != bank_of(furthest) ? bank_of(own) > bank_of(furthest)
                                              : own->state.written > furthest->state.written)
            furthest = own;
    }
    available[bank_of(furthest)]--;
    for (int left = MIN(width, end - all) - 1; left > 0;)
        for (int bank = MAX_BANKS - 1; bank >= 0 && left > 0; bank--)
            if (places[bank] < available[bank])
                places[bank]++, left--;
    for (const Extension *own = all; own < end; own++)
        if (own == furthest || places[bank_of(own)]-- > 0)
            chosen[count++] = *own;
    return count;
}
