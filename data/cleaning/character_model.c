#include "data/cleaning/character_model.h"

#include <math.h>

enum { ORDER = 3, TABLE_BITS = 19, BOUNDARY = '\n', START_CHARACTERS = 2 };

/* The weight of the next lower order, as a count. */
static const float smoothing_count = 4;

/* The hashes of the last character, the last two and the last three. */
typedef struct Window {
    uint64_t hashes[ORDER];
} Window;

static void advance(Window *window, int32_t character)
{
    const uint64_t symbol = character >= '0' && character <= '9' ? '0' : character;
    for (int n = ORDER - 1; n >= 0; n--)
        window->hashes[n] = ((n ? window->hashes[n - 1] : 0) + symbol) * 0x9e3779b97f4a7c15;
}

static size_t slot_of(const Window *window, int n)
{
    return window->hashes[n] >> (64 - TABLE_BITS);
}

/* A boundary stands before the first character and after the last. */
static int32_t character_at(const Sentence *sentence, int at)
{
    return at < 0 || at == sentence->length ? BOUNDARY : sentence->characters[at];
}

void character_model_add(CharacterModel *model, const Sentence *sentence)
{
    if (!model->counts)
        model->counts = mem_alloc(1 << TABLE_BITS, sizeof *model->counts);
    Window window = {{1, 1, 1}};
    for (int at = -1; at <= sentence->length; at++) {
        advance(&window, character_at(sentence, at));
        for (int n = at < 0; n < ORDER; n++) /* the boundary's own count comes from the end */
            model->counts[slot_of(&window, n)]++;
    }
    model->total += sentence->length + 1;
}

CharacterCosts character_model_score(const CharacterModel *model, const Sentence *sentence)
{
    CharacterCosts costs = {0};
    Window window = {{1, 1, 1}};
    float counts[ORDER] = {0};
    for (int at = -1; at <= sentence->length; at++) {
        advance(&window, character_at(sentence, at));
        float probability = 1.0F / (1 << 12), context = (float)model->total;
        for (int n = 0; n < ORDER; n++) {
            const float count = (float)model->counts[slot_of(&window, n)];
            probability = (MIN(count, context) + smoothing_count * probability) / (context + smoothing_count);
            context = counts[n];
            counts[n] = count;
        }
        const float cost = at < 0 ? 0 : -logf(probability);
        costs.start += at < START_CHARACTERS ? cost : 0;
        costs.mean += at < sentence->length ? cost : 0;
        costs.end = cost;
    }
    costs.mean /= (float)MAX(sentence->length, 1);
    return costs;
}

void character_model_free(CharacterModel *model)
{
    free(model->counts);
    *model = (CharacterModel){0};
}
