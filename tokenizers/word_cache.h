/* Encodes words as a codec's ids, and remembers the result, which is many times faster than cutting them again. For one
 * thread at a time. */
#pragma once

#include "tokenizers/codec.h"

typedef struct WordCache WordCache;

/* The codec must outlive it. */
WordCache *word_cache_create(const Codec *codec, Side side);
void word_cache_free(WordCache *cache);

/* The ids of a word that is already in the side's case and normal form. They last until the next call. */
const int32_t *word_cache_encode(WordCache *cache, Span word, int *count);
