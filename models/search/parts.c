#include "models/search/parts.h"

#include "core/memory.h"
#include "models/config.h"
#include "tokenizers/split/clauses.h"
#include "tokenizers/split/sentences.h"
#include "tokenizers/text.h"

#include <stdlib.h>

typedef struct Cutter {
    Parts *parts;
    const Codec *codec;
    int most_words, most_tokens;
    int words;       /* so far */
    const char *end; /* of the text so far */
} Cutter;

static bool fits(const Cutter *cutter, const EncodedLine *encoded)
{
    const int truncation = codec_rules(cutter->codec, SOURCE).truncation;
    const bool truncated = truncation > 0 && encoded->count - encoded->prefix_count == truncation &&
                           encoded->word_of[encoded->count - 1] < encoded->word_count - 1;
    return encoded->word_count <= cutter->most_words && encoded->count <= cutter->most_tokens && !truncated;
}

static void add_part(Cutter *cutter, Span text, const EncodedLine *encoded)
{
    Parts *parts = cutter->parts;
    cutter->words -= text.data == cutter->end;
    if (encoded->count > 0) {
        RESERVE(parts->items, parts->capacity, (size_t)parts->count + 1);
        parts->items[parts->count++] = (Part){text, encoded->count, MAX(cutter->words, 0)};
    }
    cutter->words += encoded->word_count;
    cutter->end = text.data + text.size;
}

static const EncodedLine *encode(const Cutter *cutter, Span text)
{
    Error err;
    REQUIRE(codec_encode(cutter->codec, SOURCE, text, &cutter->parts->trial, &err)); /* the whole line was valid */
    return &cutter->parts->trial;
}

static void add_clauses(Cutter *cutter, Span text)
{
    /* Counting words is much cheaper than cutting them into pieces. */
    const EncodedLine *encoded = text_count_words(text) <= cutter->most_words ? encode(cutter, text) : NULL;
    Span halves[2];
    if (!(encoded && fits(cutter, encoded)) && clause_cut(text, halves)) {
        add_clauses(cutter, halves[0]);
        add_clauses(cutter, halves[1]);
    } else {
        add_part(cutter, text, encoded ? encoded : encode(cutter, text));
    }
}

void parts_find(Parts *parts, Span line, const EncodedLine *encoded, SplitMode mode, const Codec *codec)
{
    const int longest = MIN(codec_exposure(codec, SOURCE).longest, MAX_POSITIONS);
    Cutter cutter = {parts, codec, ASSUMED_WORDS, ASSUMED_TOKENS};
    if (longest > encoded->prefix_count)
        cutter.most_words = cutter.most_tokens = longest;
    parts->count = 0;
    if (mode == SPLIT_NEVER || (mode == SPLIT_AUTO && fits(&cutter, encoded) && line_is_tokenised(line))) {
        add_part(&cutter, line, encoded);
        return;
    }
    Sentencer sentencer = sentencer_start(line);
    for (Span sentence; sentencer_next(&sentencer, &sentence);)
        add_clauses(&cutter, sentence);
}

void parts_free(Parts *parts)
{
    free(parts->items);
    encoded_line_free(&parts->trial);
}
