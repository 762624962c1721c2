/* A C interface to the SentencePiece library. Pieces are written as in tokenizers/tokenizer.h. */
#pragma once

#include "core/base/bytes.h"

/* Begins the first piece of each word. */
#define WORD_MARK "\u2581"

typedef struct SentencePiece SentencePiece;

/* Refuses a model that would cut a line differently from its words one by one. */
SentencePiece *sentencepiece_load(Span model, Error *err);
void sentencepiece_free(SentencePiece *model);

int sentencepiece_size(const SentencePiece *model);
/* It lasts as long as the model. */
Span sentencepiece_piece(const SentencePiece *model, int id);

void sentencepiece_split(const SentencePiece *model, Span word, Buffer *pieces);
bool sentencepiece_lacks(const SentencePiece *model, Span piece);
void sentencepiece_join(const SentencePiece *model, const Span *pieces, int count, Buffer *text);

typedef struct CountedWord {
    Span text;
    int64_t count;
} CountedWord;

/* Appends a BPE-type model of at most `size` pieces. It normalises nothing, so joining gives the text back, and it cuts
 * any text into single characters and pieces that `words` have. Each digit is a piece of its own. */
bool sentencepiece_train(const CountedWord *words, size_t count, int size, Buffer *model, Error *err);
