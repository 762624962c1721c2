/* A vocabulary may lack letters of its own language, as T5's lacks "Ä". The model then writes <unk> inside a word, as
 * in "<unk>rzte". This puts the letter back where the source or the model can tell which it is. */
#pragma once

#include "models/network/predictor.h"
#include "models/translate/hypothesis.h"
#include "tokenizers/encode.h"

typedef struct MissingLetters MissingLetters;

/* NULL for a codec that writes <unk> as a word of its own. The predictor and the codec must outlive it. */
MissingLetters *missing_letters_create(Predictor *predictor, const Codec *codec);
void missing_letters_free(MissingLetters *letters);

/* Changes the hypothesis's text and marks, which then last until the next call. An <unk> for which no letter is found
 * stays. `is_unsure` says whether another letter scored nearly as well as one that was written. Call it only between
 * the predictor's steps. */
bool missing_letters_restore(MissingLetters *letters, const EncodedLine *source, Hypothesis *hypothesis,
                             bool *is_unsure, Error *err);
