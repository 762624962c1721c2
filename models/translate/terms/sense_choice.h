/* Chooses which of a dictionary's senses fits a place in a translation, by the model's score and its training text. */
#pragma once

#include "models/translate/rescorer.h"

typedef struct SenseChooser {
    Rescorer rescorer;
    Vocab *seen;      /* the folded target words that the model saw in training, commonest first */
    bool mixes_sides; /* `seen` has the source's words too, as with a shared vocabulary and no record of words */
    bool lower_case;  /* the model writes no capitals */

    Buffer text;
} SenseChooser;

/* Both must outlive it. Only sense_chooser_choose needs a predictor. */
void sense_chooser_init(SenseChooser *chooser, Predictor *predictor, const Codec *codec);
void sense_chooser_free(SenseChooser *chooser);

/* `senses` is for senses_next, and `best` becomes one of them. It calls the predictor, so call it between steps. */
bool sense_chooser_choose(SenseChooser *chooser, const RescoreContext *context, Span senses, Span *best, Error *err);
/* The likeliest of the senses without asking the model, whose score for a word that it never saw is mere spelling. */
Span sense_chooser_guess(SenseChooser *chooser, Span senses);
