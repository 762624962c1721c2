/* subword-nmt's byte pair encoding. Pieces are written as in tokenizers/tokenizer.h; "@@" ends all but a word's last.
 */
#pragma once

#include "core/base/bytes.h"

#define BPE_JOINER "@@"

typedef struct Bpe Bpe;

/* From the text of a codes file of version 0.1 or 0.2. */
Bpe *bpe_load(Span codes, Error *err);
void bpe_free(Bpe *bpe);

void bpe_split(const Bpe *bpe, Span word, Buffer *pieces);
void bpe_join(const Span *pieces, int count, Buffer *text);
