/* How well a vocabulary covers the tokens of a corpus. `types` holds their counts. */
#pragma once

#include "data/corpus/counter.h"
#include "data/dataset/dataset.h"

/* The percentage of the tokens that are unknown. */
double coverage_unknown(const Codec *codec, Side side, const Counter *types);

/* These checks fail where training would give a useless model. The caller adds the text's name to the error. */

/* Fails if a given vocabulary was made for another language or tokenisation. `whole` is the vocabulary before any size
 * limit, so that what the user chose to leave out does not count. */
bool coverage_check_vocab(const Codec *codec, Side side, const Vocab *whole, bool has_pieces, const Counter *types,
                          Error *err);
/* For a vocabulary of whole words: fails if the text has no spaces between its words. */
bool coverage_check_spaces(const Counter *types, Error *err);
/* For a multilingual model: fails if one of the source's `lines` has an unknown language tag, or none. */
bool coverage_check_tags(const Codec *codec, const Counter *types, int64_t lines, Error *err);

/* coverage_check_vocab for shards that were made with another vocabulary than `codec`'s, on a sample of their frames.
 */
bool coverage_check_dataset(const Codec *codec, const Dataset *dataset, Error *err);
