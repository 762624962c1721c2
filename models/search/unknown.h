/* What to write in place of <unk>: the source word that the model was attending to. */
#pragma once

#include "models/search/beam.h"
#include "models/search/phrase_table.h"

/* The source token with the largest weight, the first on a tie. The codec's prefix is no part of the text. */
int most_attended(const float *weights, const EncodedLine *source);

/* Zero it once, and reuse it. */
typedef struct Replacements {
    Span *spans;
    size_t capacity;
    EncodedLine spelling; /* of one source word, in the target's pieces */
} Replacements;

/* For codec_decode: each <unk> becomes the whole source word, or its entry in `phrases`, which may be NULL. Where a
 * model has spelled a part of that word around the <unk>, those pieces go. */
const Span *replacements_find(Replacements *replacements, const BeamResult *result, const EncodedLine *source,
                              const Codec *codec, const PhraseTable *phrases);
void replacements_free(Replacements *replacements);
