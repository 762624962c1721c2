/* Gives a multilingual model the languages that it lacks, for -update_vocab. A model with language tokens gets one in
 * the form of a related language's, and T5 gets a prompt with the name as it was typed. */
#pragma once

#include "models/translate/language_choice.h"
#include "tokenizers/codec.h"

/* Returns a copy of the codec that has the `wanted` languages. `related` names one of the model's for each new token,
 * the source's first. Appends each new token, and then the one that it starts from, to `copies`. */
Codec *new_languages_add(const Codec *codec, LanguagePair wanted, const char *const *related, int related_count,
                         Buffer *copies, Error *err);
