/* Applies a dictionary to a translation, with the model's help. It changes only words that were copied from the source
 * or that the model has never seen, and lets the model choose among their senses. One thread at a time may use an
 * applier. */
#pragma once

#include "data/dictionary/post_editor.h"
#include "models/network/predictor.h"
#include "models/translate/hypothesis.h"
#include "tokenizers/encode.h"

typedef struct DictionaryApplier DictionaryApplier;

/* The dictionary, the predictor and the codec must outlive it. */
DictionaryApplier *dictionary_applier_create(const Dictionary *dictionary, const PostEditConfig *config,
                                             Predictor *predictor, const Codec *codec);
void dictionary_applier_free(DictionaryApplier *applier);

/* Changes the text of a translation of `source`, moves its marks and links along, and sets its misses. They last until
 * the next call. It calls the predictor, so call it between steps. */
bool dictionary_applier_apply(DictionaryApplier *applier, const EncodedLine *source, Hypothesis *hypothesis,
                              Error *err);
/* How many words or phrases the last call replaced. */
int dictionary_applier_edit_count(const DictionaryApplier *applier);
