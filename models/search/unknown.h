/* What to write in place of <unk>: the source word that the model was attending to. */
#pragma once

#include "data/codec.h"
#include "models/search/phrase_table.h"

/* The source token with the largest weight, the first on a tie. The codec's prefix is no part of the text. */
int most_attended(const float *weights, const EncodedLine *source);

/* The whole word that source token `attended` is part of, or its entry in `phrases`, which may be NULL. */
Span unknown_replacement(const EncodedLine *source, int attended, const PhraseTable *phrases);
