/* subword-nmt's byte pair encoding. Pieces are written as in tokenizers/tokenizer.h; "@@" ends all but a word's last.
 */
#pragma once

#include "core/base/bytes.h"
#include "core/base/random.h"

#define BPE_JOINER "@@"

typedef struct Bpe Bpe;

/* From the text of a codes file of version 0.1 or 0.2. */
Bpe *bpe_load(Span codes, Error *err);
void bpe_free(Bpe *bpe);

/* Zero is subword-nmt's plain result. */
typedef struct BpeOptions {
    bool keeps_marks; /* a combining mark never leaves its character, as in pyonmttok */
    double dropout;   /* before each merge, each pair is passed over with this probability */
    Random *random;   /* for the dropout */
} BpeOptions;

void bpe_split(const Bpe *bpe, Span word, BpeOptions options, Buffer *pieces);
void bpe_join(const Span *pieces, int count, Buffer *text);
