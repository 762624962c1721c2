/* How well a vocabulary covers the tokens of a corpus. `types` holds their counts. */
#pragma once

#include "data/codec.h"
#include "data/preprocess/counter.h"

/* The percentage of the tokens that are unknown. */
double coverage_unknown(const Codec *codec, Side side, const Counter *types);

/* Each of these fails where training would give a useless model, and the caller adds which text it was. */

/* For a vocabulary that was made from other text: many tokens have characters that it lacks. */
bool coverage_check_characters(const Codec *codec, Side side, const Counter *types, Error *err);
/* For a trained model's vocabulary: most tokens are unknown. */
bool coverage_check_tokens(const Codec *codec, Side side, const Counter *types, Error *err);
/* For a vocabulary of whole words: the text has no spaces between its words. */
bool coverage_check_spaces(const Counter *types, Error *err);
/* For a multilingual model: one of the source's `lines` has an unknown language tag, or none. */
bool coverage_check_tags(const Codec *codec, const Counter *types, int64_t lines, Error *err);
