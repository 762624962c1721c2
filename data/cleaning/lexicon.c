#include "data/cleaning/lexicon.h"

#include "data/alignment/statistics.h"

#include <math.h>

enum { MAX_TRANSLATIONS = 8 };

/* The probability that a token is translated by itself, and the most that one link can count. */
static const float copy_probability = 0.5F, max_gain = 7;
/* Added to a token's count, so that the missing link of a rare one counts little. */
static const float smoothing_count = 2;

typedef struct LexiconEntry {
    int32_t count, linked; /* its uses in training, and those with a link */
    float loss, copy_gain; /* see TokenEvidence; the gain is for its appearing here as a copy */
    int translation_count;
    int32_t translations[MAX_TRANSLATIONS];
    float gains[MAX_TRANSLATIONS];
} LexiconEntry;

static float gain_of(float probability, const LexiconEntry *partner, int sentences)
{
    const float chance = ((float)partner->count + 1) / (float)(partner->count + sentences + 1);
    return fminf(logf(probability / chance), max_gain);
}

static void learn_direction(Lexicon *lexicon, const Batch *pairs, Side from)
{
    AUTO(buffer_free) Buffer statistics = {0};
    statistics_learn(&(Batch){{pairs->side[from], pairs->side[!from]}}, &statistics);
    const int sentences = pairs->side[from].count;
    for (int32_t id = 0; id < lexicon->id_limit; id++) {
        LexiconEntry *entry = &lexicon->entries[from][id];
        entry->copy_gain = gain_of(copy_probability, entry, sentences);
        TokenTranslation found;
        for (int rank = 0;
             rank < MAX_TRANSLATIONS && statistics_translation(buffer_span(&statistics), id, rank, &found); rank++) {
            entry->translations[entry->translation_count] = found.target;
            entry->gains[entry->translation_count] =
                gain_of(found.probability, &lexicon->entries[!from][found.target], sentences);
            entry->translation_count += entry->gains[entry->translation_count] > 0;
        }
    }
}

/* Finds how often each token has a link. */
static void count_links(Lexicon *lexicon, const Batch *pairs)
{
    AUTO(positions_free) Positions positions = {0};
    Sentence pair[SIDE_COUNT] = {0};
    TokenEvidence evidence[SIDE_COUNT];
    for (int index = 0; index < pairs->side[SOURCE].count; index++) {
        for (Side side = SOURCE; side < SIDE_COUNT; side++) {
            pair[side].token_count = sentence_length(&pairs->side[side], index);
            for (int i = 0; i < pair[side].token_count; i++)
                pair[side].tokens[i].id = pairs->side[side].ids[pairs->side[side].offsets[index] + i];
        }
        lexicon_link(lexicon, pair, &positions, evidence);
        for (Side side = SOURCE; side < SIDE_COUNT; side++)
            for (int i = 0; i < pair[side].token_count; i++)
                lexicon->entries[side][pair[side].tokens[i].id].linked += evidence[side].gain[i] > 0;
    }
}

void lexicon_learn(Lexicon *lexicon, const Batch *pairs, int32_t id_limit)
{
    lexicon->id_limit = id_limit;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        lexicon->entries[side] = mem_alloc(id_limit, sizeof(LexiconEntry));
        for (int i = 0; i < sentences_tokens(&pairs->side[side]); i++)
            lexicon->entries[side][pairs->side[side].ids[i]].count++;
    }
    learn_direction(lexicon, pairs, SOURCE);
    learn_direction(lexicon, pairs, TARGET);
    count_links(lexicon, pairs);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        for (LexiconEntry *entry = lexicon->entries[side]; entry < lexicon->entries[side] + id_limit; entry++)
            entry->loss = -logf(1 - (float)entry->linked / ((float)entry->count + smoothing_count));
}

void lexicon_free(Lexicon *lexicon)
{
    free(lexicon->entries[SOURCE]);
    free(lexicon->entries[TARGET]);
    *lexicon = (Lexicon){0};
}

/* `partner` is a position on the other side, or negative. Each token keeps its best link. */
static void add_link(TokenEvidence evidence[SIDE_COUNT], Side side, int at, int partner, float gain)
{
    if (partner >= 0 && gain > evidence[side].gain[at]) {
        evidence[side].gain[at] = gain;
        evidence[side].partner[at] = partner;
    }
    if (partner >= 0 && gain > evidence[!side].gain[partner]) {
        evidence[!side].gain[partner] = gain;
        evidence[!side].partner[partner] = at;
    }
}

void lexicon_link(const Lexicon *lexicon, const Sentence pair[SIDE_COUNT], Positions *positions,
                  TokenEvidence evidence[SIDE_COUNT])
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        if (!positions->of[side])
            positions->of[side] = mem_alloc(lexicon->id_limit, sizeof *positions->of[side]);
        for (int i = 0; i < pair[side].token_count; i++) {
            positions->of[side][pair[side].tokens[i].id] = (int16_t)(i + 1);
            evidence[side].gain[i] = 0;
        }
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const int16_t *others = positions->of[!side];
        for (int i = 0; i < pair[side].token_count; i++) {
            const int32_t id = pair[side].tokens[i].id;
            const LexiconEntry *entry = &lexicon->entries[side][id];
            add_link(evidence, side, i, others[id] - 1, entry->copy_gain);
            for (int rank = 0; rank < entry->translation_count; rank++)
                add_link(evidence, side, i, others[entry->translations[rank]] - 1, entry->gains[rank]);
        }
    }
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        evidence[side].unknown = 0;
        for (int i = 0; i < pair[side].token_count; i++) {
            const Token *token = &pair[side].tokens[i];
            const LexiconEntry *entry = &lexicon->entries[side][token->id];
            evidence[side].loss[i] = evidence[side].gain[i] > 0 ? 0 : entry->loss;
            evidence[side].unknown += token->kind == TOKEN_WORD && !entry->count;
            positions->of[side][token->id] = 0;
        }
    }
}

void positions_free(Positions *positions)
{
    free(positions->of[SOURCE]);
    free(positions->of[TARGET]);
}
