/* Chooses which of a dictionary's senses fits a place in a translation, by the model's score and its training text. */
#pragma once

#include "models/network/predictor.h"
#include "tokenizers/encode.h"

typedef struct SenseChooser SenseChooser;

/* Both must outlive it. */
SenseChooser *sense_chooser_create(Predictor *predictor, const Codec *codec);
void sense_chooser_free(SenseChooser *chooser);

/* Whether the target side of the training text had this folded word, as far as the checkpoint tells. */
bool sense_chooser_has_seen(const SenseChooser *chooser, Span folded);
/* Whether that answer may be about the source side instead, as with a shared vocabulary and no record of words. */
bool sense_chooser_mixes_sides(const SenseChooser *chooser);
/* Whether the model writes no capitals. */
bool sense_chooser_is_lower_case(const SenseChooser *chooser);

/* The source, and the translation on both sides of the words to be replaced. */
typedef struct SenseContext {
    const EncodedLine *source;
    Span before, after;
} SenseContext;

/* `senses` is for senses_next, and `best` becomes one of them. It calls the predictor, so call it between steps. */
bool sense_chooser_choose(SenseChooser *chooser, const SenseContext *context, Span senses, Span *best, Error *err);
