/* Cuts words into pieces and joins them again. It works word by word, so each piece has one word and a word's pieces
 * can be cached. NULL is the tokenizer that leaves words whole. Safe to use from several threads. */
#pragma once

#include "core/base/bytes.h"

/* Files hold these values. TAGGED is SentencePiece, but a language tag such as >>deu<< is one piece. ONMT is
 * OpenNMT's tokenizer, whose bytes are its settings (tokenizers/onmt/options.h) and then those of any subword model. */
typedef enum TokenizerKind {
    TOKENIZER_WORDS,
    TOKENIZER_SENTENCEPIECE,
    TOKENIZER_BPE,
    TOKENIZER_TAGGED,
    TOKENIZER_ONMT,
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
/* Another reference to the same tokenizer, which is freed separately. */
Tokenizer *tokenizer_share(Tokenizer *tokenizer);
void tokenizer_free(Tokenizer *tokenizer);
SubwordModel tokenizer_model(const Tokenizer *tokenizer);
/* The same, but for TOKENIZER_ONMT it is the subword model below that, which may be none. */
SubwordModel tokenizer_subword_model(const Tokenizer *tokenizer);
/* Whether its pieces are those of a SentencePiece model, marked as that marks them. */
bool tokenizer_writes_sentencepiece(const Tokenizer *tokenizer);
/* Whether its pieces are in lower case, with tokens of their own for capitals. */
bool tokenizer_marks_case(const Tokenizer *tokenizer);

/* Appends the pieces of one word, each followed by a space. A model that normalises may leave none. */
void tokenizer_split(const Tokenizer *tokenizer, Span word, Buffer *pieces);
/* The same, but the subwords are drawn at random. */
struct SubwordSampling;
void tokenizer_sample(const Tokenizer *tokenizer, Span word, const struct SubwordSampling *sampling, Buffer *pieces);
/* Whether the first word of a line has other pieces, as it does with OpenNMT's spacers. */
bool tokenizer_marks_line_start(const Tokenizer *tokenizer);
/* Turns a word's pieces, from `start` on, into those that it has at the start of a line. */
void tokenizer_begin_line(const Tokenizer *tokenizer, Buffer *pieces, size_t start);
/* tokenizer_split for each word of a text. */
void tokenizer_split_text(const Tokenizer *tokenizer, Span text, Buffer *pieces);
/* Whether the piece is text that a SentencePiece model has no piece for. The other kinds take any text. */
bool tokenizer_lacks(const Tokenizer *tokenizer, Span piece);
/* Takes the next piece off what those wrote, or returns false. */
bool tokenizer_next_piece(Span *pieces, Span *piece);

/* Appends the words that the pieces spell, each followed by a space. */
void tokenizer_join(const Tokenizer *tokenizer, const Span *pieces, int count, Buffer *text);
/* The same for pieces between white space. */
void tokenizer_join_text(const Tokenizer *tokenizer, Span pieces, Buffer *text);

/* Whether a token has the mark that this tokenizer puts on pieces: a leading U+2581, BPE's trailing "@@", or
 * one of OpenNMT's. */
bool tokenizer_marks(const Tokenizer *tokenizer, Span token);
/* Whether a space lies between two neighbouring tokens, as far as those two tell. */
bool tokenizer_separates(const Tokenizer *tokenizer, Span before, Span after);
/* Whether a token is OpenNMT's case markup or lone spacer, which spells nothing and belongs to the token after it. */
bool tokenizer_opens_word(const Tokenizer *tokenizer, Span token);
/* Takes one word's pieces off a text that is already cut, or returns false. */
bool tokenizer_next_word(const Tokenizer *tokenizer, Span *text, Span *pieces);
