/* Snowball stemming, which lets inflected forms match their headword. One thread at a time may use a stemmer. */
#pragma once

#include "core/base/bytes.h"

typedef struct sb_stemmer Stemmer;

/* NULL where Snowball lacks the language. That stemmer leaves words whole. */
Stemmer *stemmer_create(const char *language);
void stemmer_free(Stemmer *stemmer);

/* `word` is folded. The stem lasts until the next call. */
Span stemmer_stem(Stemmer *stemmer, Span word);
