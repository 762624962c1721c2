/* Cuts words into pieces and joins them again. It works word by word, so each piece has one word and a word's pieces
 * can be cached. NULL is the tokenizer that leaves words whole. Safe to use from several threads. */
#pragma once

#include "core/base/bytes.h"

/* Files hold these values. TAGGED is SentencePiece, but a language tag such as >>deu<< is one piece. */
typedef enum TokenizerKind {
    TOKENIZER_WORDS,
    TOKENIZER_SENTENCEPIECE,
    TOKENIZER_BPE,
    TOKENIZER_TAGGED,
    TOKENIZER_KINDS
} TokenizerKind;

/* All that defines a tokenizer. Zero is whole words. */
typedef struct SubwordModel {
    TokenizerKind kind;
    Span bytes; /* the contents of the model or codes file */
} SubwordModel;

static inline bool subword_model_equal(SubwordModel a, SubwordModel b)
{
    return a.kind == b.kind && span_equal(a.bytes, b.bytes);
}

typedef struct Tokenizer Tokenizer;

/* Keeps a copy of the model. The caller adds the file's name to an error. */
bool tokenizer_create(SubwordModel model, Tokenizer **tokenizer, Error *err);
void tokenizer_free(Tokenizer *tokenizer);
SubwordModel tokenizer_model(const Tokenizer *tokenizer);

/* The size of the language tag that `word` begins with, or 0. */
size_t language_tag_size(Span word);

/* Appends the pieces of one word, each followed by a space. A model that normalises may leave none. */
void tokenizer_split(const Tokenizer *tokenizer, Span word, Buffer *pieces);
/* The same for each word of a text. */
void tokenizer_split_text(const Tokenizer *tokenizer, Span text, Buffer *pieces);
/* Whether the piece is text that a SentencePiece model has no piece for. The other kinds take any text. */
bool tokenizer_lacks(const Tokenizer *tokenizer, Span piece);
/* Takes the next piece off what those wrote, or returns false. */
bool tokenizer_next_piece(Span *pieces, Span *piece);

/* Appends the words that the pieces spell, each followed by a space. */
void tokenizer_join(const Tokenizer *tokenizer, const Span *pieces, int count, Buffer *text);
/* The same for pieces between white space. */
void tokenizer_join_text(const Tokenizer *tokenizer, Span pieces, Buffer *text);

/* Whether a token has the mark that this tokenizer puts on pieces: a leading U+2581, or BPE's trailing "@@". */
bool tokenizer_marks(const Tokenizer *tokenizer, Span token);
/* Takes one word's pieces off a text that is already cut, or returns false. */
bool tokenizer_next_word(const Tokenizer *tokenizer, Span *text, Span *pieces);
