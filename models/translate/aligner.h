/* Word alignment: finds the source word that each target token came from. docs/development/word-alignment.md describes
 * the method. */
#pragma once

#include "models/network/predictor.h"
#include "tokenizers/encode.h"

typedef struct Aligner Aligner;

/* Both must outlive it. */
Aligner *aligner_create(Predictor *predictor, const Codec *codec);
void aligner_free(Aligner *aligner);

typedef struct Alignment {
    int word; /* of the source */
    float probability;
} Alignment;

/* An alignment for each of `count` target ids, which lasts until the next call; or NULL. Neither side is blank. Two
 * <unk> share a source word only if they can be pieces of it, or if no other word is left. Call it only between the
 * predictor's steps. */
const Alignment *aligner_align(Aligner *aligner, const EncodedLine *source, const int32_t *ids, int count, Error *err);
/* From the last aligner_align: [target tokens, source tokens after the prefix], the probability that each target token
 * came from each source token. */
const float *aligner_posteriors(const Aligner *aligner);
