/* Cuts a word so that a character which the model lacks falls back to its plain form (tokenizers/plain.h), as a curly
 * quote does to a straight one. Training and translation both cut their words here. */
#pragma once

#include "tokenizers/tokenizer.h"
#include "tokenizers/vocab.h"

/* tokenizer_split, with the fallback where that leaves less of the word unknown. `vocab` says which pieces are known;
 * where it is still to be made and NULL, a SentencePiece model does. With no tokenizer, the result is one token. */
void fallback_split(const Tokenizer *tokenizer, const Vocab *vocab, Span word, Buffer *pieces);
