#include "data/cleaning/features.h"

#include <math.h>

void workspace_read(Workspace *workspace, TextPair pair)
{
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        sentence_read(&workspace->pair[side], pair.side[side]);
}

void workspace_free(Workspace *workspace)
{
    sentence_free(&workspace->pair[SOURCE]);
    sentence_free(&workspace->pair[TARGET]);
    positions_free(&workspace->positions);
}

void corpus_model_learn(CorpusModel *model, const Vocab *vocab, const TextPair *pairs, int count)
{
    *model = (CorpusModel){vocab};
    AUTO(sentence_free) Sentence sentence = {0};
    int32_t *ids[SIDE_COUNT] = {0}, *offsets[SIDE_COUNT];
    Batch batch;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        offsets[side] = mem_alloc(count + 1, sizeof(int32_t));
        size_t capacity = 0, used = 0;
        for (int index = 0; index < count; index++) {
            sentence_read(&sentence, pairs[index].side[side]);
            sentence_find_ids(&sentence, vocab);
            character_model_add(&model->characters[side], &sentence);
            RESERVE(ids[side], capacity, used + MAX_TOKENS);
            for (int i = 0; i < sentence.token_count; i++)
                ids[side][used++] = sentence.tokens[i].id;
            offsets[side][index + 1] = (int32_t)used;
        }
        batch.side[side] = (Sentences){count, ids[side], offsets[side]};
    }
    lexicon_learn(&model->lexicon, &batch, vocab_size(vocab) + UNKNOWN_IDS);
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        free(ids[side]);
        free(offsets[side]);
    }
}

void corpus_model_free(CorpusModel *model)
{
    character_model_free(&model->characters[SOURCE]);
    character_model_free(&model->characters[TARGET]);
    lexicon_free(&model->lexicon);
}

#define APPEND(next, ...) ((float *)mempcpy(next, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__})))

static float *append_form(float *next, const CorpusModel *model, const Sentence *sentence, Side side)
{
    const CharacterCosts own = character_model_score(&model->characters[side], sentence),
                         other = character_model_score(&model->characters[!side], sentence);
    return APPEND(next, log1pf((float)sentence->length), log1pf(own.mean), asinhf(own.mean - other.mean),
                  log1pf(own.start), log1pf(own.end), log1pf((float)sentence->inner_ends), sentence->capitalised,
                  sentence->ends_in_punctuation);
}

/* A side that has lost or gained a part has its missing links at one end, and its other links off the diagonal. */
static float *append_links(float *next, const Sentence *sentence, const TokenEvidence *evidence, int other_count)
{
    const float count = (float)MAX(sentence->token_count, 1);
    float gain = 0, loss = 0, linked = 0, offset = 0, distance = 0, head = 0, tail = 0;
    float unlinked[TOKEN_PUNCTUATION + 1] = {0}, words = 1;
    for (int i = 0; i < sentence->token_count; i++) {
        const float own_gain = evidence->gain[i], own_loss = evidence->loss[i];
        gain += own_gain;
        loss += own_loss;
        head = fmaxf(head, loss - gain);
        tail = fmaxf(tail + own_loss - own_gain, 0);
        words += (float)(sentence->tokens[i].kind == TOKEN_WORD);
        unlinked[sentence->tokens[i].kind] += (float)(own_gain == 0);
        if (own_gain == 0)
            continue;
        const float shift = ((float)evidence->partner[i] + 0.5F) / (float)other_count - ((float)i + 0.5F) / count;
        linked++;
        offset += own_gain * shift;
        distance += own_gain * fabsf(shift);
    }
    return APPEND(next, gain / count, loss / count, log1pf(gain), log1pf(loss), asinhf(gain - loss), linked / count,
                  log1pf(head), log1pf(tail), offset / (gain + 1), distance / (gain + 1),
                  (float)evidence->unknown / words, log1pf(unlinked[TOKEN_NUMBER]),
                  log1pf(unlinked[TOKEN_PUNCTUATION]));
}

static float log_ratio(int a, int b)
{
    return logf((float)(a + 1) / (float)(b + 1));
}

static bool ends_in_link(const Sentence *sentence, const TokenEvidence *evidence)
{
    return sentence->token_count && evidence->gain[sentence->token_count - 1] > 0;
}

Features features_of(const CorpusModel *model, Workspace *workspace)
{
    Sentence *pair = workspace->pair;
    sentence_find_ids(&pair[SOURCE], model->vocab);
    sentence_find_ids(&pair[TARGET], model->vocab);
    TokenEvidence evidence[SIDE_COUNT];
    lexicon_link(&model->lexicon, pair, &workspace->positions, evidence);
    Features features;
    float *next = features.values;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        next = append_form(next, model, &pair[side], side);
        next = append_links(next, &pair[side], &evidence[side], pair[!side].token_count);
        next = APPEND(next, ends_in_link(&pair[side], &evidence[side]));
    }
    next = APPEND(next, log_ratio(pair[SOURCE].length, pair[TARGET].length),
                  log_ratio(pair[SOURCE].token_count, pair[TARGET].token_count),
                  pair[SOURCE].ends_in_punctuation != pair[TARGET].ends_in_punctuation,
                  pair[SOURCE].inner_ends != pair[TARGET].inner_ends);
    REQUIRE(next == features.values + FEATURE_COUNT);
    return features;
}
