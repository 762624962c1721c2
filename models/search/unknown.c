#include "models/search/unknown.h"

int most_attended(const float *weights, const EncodedLine *source)
{
    int best = source->prefix_count;
    for (int i = best + 1; i < source->count; i++)
        if (weights[i] > weights[best])
            best = i;
    return best;
}

Span unknown_replacement(const EncodedLine *source, int attended, const PhraseTable *phrases)
{
    Span word = source->words[source->word_of[attended]], phrase;
    return phrases && phrase_table_find(phrases, word, &phrase) ? phrase : word;
}
