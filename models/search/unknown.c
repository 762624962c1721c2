#include "models/search/unknown.h"

#include "core/memory.h"

#include <stdlib.h>

int most_attended(const float *weights, const EncodedLine *source)
{
    int best = source->prefix_count;
    for (int i = best + 1; i < source->count; i++)
        if (weights[i] > weights[best])
            best = i;
    return best;
}

/* The tokens from `first` up to `end`. */
typedef struct Stretch {
    int first, end;
} Stretch;

/* The longest stretch within `bounds` that has the <unk> at `at` and is also a stretch of `spelling`, with any <unk>
 * that comes right after it. */
static Stretch spelled_around(const int32_t *ids, int at, Stretch bounds, const EncodedLine *spelling)
{
    Stretch best = {at, at + 1};
    for (int piece = spelling->prefix_count; piece < spelling->count; piece++) {
        if (spelling->ids[piece] != ids[at])
            continue;
        const int shift = piece - at;
        Stretch found = {at, at + 1};
        while (found.first > MAX(bounds.first, spelling->prefix_count - shift) &&
               ids[found.first - 1] == spelling->ids[found.first - 1 + shift])
            found.first--;
        while (found.end < MIN(bounds.end, spelling->count - shift) &&
               ids[found.end] == spelling->ids[found.end + shift])
            found.end++;
        if (found.end - found.first > best.end - best.first)
            best = found;
    }
    while (best.end < bounds.end && ids[best.end] == ids[at])
        best.end++;
    return best;
}

/* The next <unk> after the one at `at` that stands for another source word, or the end. */
static int next_copy(const BeamResult *result, const EncodedLine *source, int at)
{
    int next = at + 1, word = source->word_of[result->attended[at]];
    while (next < result->length &&
           (result->ids[next] != result->ids[at] || source->word_of[result->attended[next]] == word))
        next++;
    return next;
}

const Span *replacements_find(Replacements *replacements, const BeamResult *result, const EncodedLine *source,
                              const Codec *codec, const PhraseTable *phrases)
{
    const int32_t unknown = codec_token_id(codec, TARGET, span_of(UNK_TOKEN));
    const bool in_pieces = codec_rules(codec, TARGET).subwords.kind != TOKENIZER_WORDS;
    Span *spans = RESERVE(replacements->spans, replacements->capacity, result->length);
    memset(spans, 0, result->length * sizeof *spans);
    Stretch copy = {0};
    for (int at = 0; at < result->length; at++) {
        if (result->ids[at] != unknown || at < copy.end)
            continue;
        Span word = source->words[source->word_of[result->attended[at]]], phrase;
        Stretch bounds = {copy.end, next_copy(result, source, at)};
        Error err;
        copy = in_pieces && codec_encode(codec, TARGET, word, &replacements->spelling, &err)
                   ? spelled_around(result->ids, at, bounds, &replacements->spelling)
                   : (Stretch){at, at + 1};
        for (int i = copy.first; i < copy.end; i++)
            spans[i] = span_of("");
        spans[at] = phrases && phrase_table_find(phrases, word, &phrase) ? phrase : word;
    }
    return spans;
}

void replacements_free(Replacements *replacements)
{
    free(replacements->spans);
    encoded_line_free(&replacements->spelling);
}
