/* Snowball's stemmers, which let an inflected form match its headword. */
#pragma once

#include "core/base/bytes.h"

typedef struct sb_stemmer Stemmer;

/* NULL where Snowball lacks the language. One thread at a time may use a stemmer. */
Stemmer *stemmer_create(const char *language);
void stemmer_free(Stemmer *stemmer);
/* `word` is folded, and stays whole without a stemmer. The stem lasts until the next call. */
Span stemmer_stem(Stemmer *stemmer, Span word);
