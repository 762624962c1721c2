/* Everything between raw text and a model's ids: text options, tokenizers and vocabularies. Data sets and checkpoints
 * both carry one. A const Codec is safe to use from several threads. */
#pragma once

#include "data/batch.h"
#include "data/vocab.h"

typedef struct Codec Codec;

/* A codec of whitespace-separated words. It takes over the vocabularies, also on failure; they may be one object.
 * Fails if the source lacks <unk>, or the target <unk>, <s> or </s>. */
Codec *codec_create(Vocab *source, Vocab *target, Error *err);
void codec_free(Codec *codec);

const Vocab *codec_vocab(const Codec *codec, Side side);

/* All but the vocabularies, as versioned and tagged bytes, for files that store the vocabularies their own way. */
void codec_save_extras(const Codec *codec, Buffer *bytes);
bool codec_load_extras(Codec *codec, Span bytes, Error *err);

/* One line cut into tokens. Zero it once, and reuse it for line after line. */
typedef struct EncodedLine {
    int count;
    int32_t *ids;
    Span *tokens;     /* as the vocabulary would spell them, known or not */
    int32_t *word_of; /* each token's index in `words` */
    int word_count;
    Span *words; /* the whitespace-separated words, with their capitals */
    struct EncodedStorage *storage;
} EncodedLine;

/* The result keeps its own copy of the text. A blank line gives no tokens. */
bool codec_encode(const Codec *codec, Side side, Span line, EncodedLine *encoded, Error *err);
void encoded_line_free(EncodedLine *encoded);

/* Appends the target text that `ids` spell. Where `replacements` is given and replacements[i].data is not NULL, that
 * text stands in for ids[i], as a word of its own. */
void codec_decode(const Codec *codec, const int32_t *ids, const Span *replacements, int count, Buffer *text);
