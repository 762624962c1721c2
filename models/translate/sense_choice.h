/* Which of a dictionary's senses fits a place in a translation, by what a model and its training text say. */
#pragma once

#include "models/network/predictor.h"
#include "tokenizers/codec.h"

typedef struct Chooser Chooser;

/* Both must outlive it. */
Chooser *chooser_create(Predictor *predictor, const Codec *codec);
void chooser_free(Chooser *chooser);

/* Whether the target side of the training text had this folded word, as far as the checkpoint tells. */
bool chooser_has_seen(const Chooser *chooser, Span folded);
/* Whether that answer may be about the source side instead, as with a shared vocabulary and no record of words. */
bool chooser_mixes_sides(const Chooser *chooser);
/* Whether the model writes no capitals. */
bool chooser_is_lower_case(const Chooser *chooser);

/* A translation with one stretch to be replaced. */
typedef struct Gap {
    const EncodedLine *source;
    Span before, after;
} Gap;

/* `senses` is for senses_next, and `best` becomes one of them. It calls the predictor, so call it between steps. */
bool chooser_choose(Chooser *chooser, const Gap *gap, Span senses, Span *best, Error *err);
