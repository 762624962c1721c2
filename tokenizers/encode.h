/* Encodes a line of text as a codec's ids, and decodes ids into text. */
#pragma once

#include "tokenizers/codec.h"

/* The bytes of a text from `start` up to, but without, `end`. */
typedef struct ByteRange {
    size_t start, end;
} ByteRange;

/* One line cut into tokens. Zero it once, and reuse it for line after line. */
typedef struct EncodedLine {
    int count;
    int32_t *ids;
    Span *tokens;       /* as the vocabulary would spell them, known or not */
    int32_t *word_of;   /* each token's index in `words` */
    int prefix_count;   /* the leading tokens that are a prompt or the rules' prefix; word_of gives them word 0 */
    int prompt_count;   /* those of them that are a prompt */
    Span target_prompt; /* empty, or the language token with which a translation of this source begins */
    int word_count;
    Span *words;            /* the whitespace-separated words, in NFC and with their capitals */
    ByteRange *word_ranges; /* where each lies in the text that was encoded; token_ranges.h has the tokens' */
    struct EncodedStorage *storage;
    bool tagged;    /* the line began with a language tag, which is then the last token of the prefix */
    bool in_pieces; /* the line came already cut into subword pieces; `words` are then the words that they spell */
} EncodedLine;

/* The result keeps its own copy of the text. A blank line gives no tokens. Invisible characters are dropped,
 * and one that the vocabulary lacks falls back to its plain form in the tokens (tokenizers/fallback.h), but not in
 * `words`.
 *
 * On a side with a subword model, a line that is already in pieces is read as those pieces and sets `in_pieces`. A word
 * with a piece that the vocabulary lacks is joined and cut again. SentencePiece's output is known by the word mark
 * (U+2581) that begins it, after any prefix or language tag. BPE's is known by a piece of the vocabulary that ends in
 * "@@". So a BPE line whose words all stayed whole gets the right ids without the flag, and a caller that has several
 * lines of one text should let one flagged line speak for all. */
bool codec_encode(const Codec *codec, Side side, Span line, EncodedLine *encoded, Error *err);
/* Puts a language tag, a token of the source vocabulary, before a line that is not blank and has none. */
void encoded_line_add_tag(EncodedLine *encoded, const Codec *codec, int32_t tag);
/* Puts a prompt, which is tokens between spaces, before a line that is not blank. */
void encoded_line_add_prompt(EncodedLine *encoded, const Codec *codec, Span prompt);
/* The text from the first word to the last. */
Span encoded_words(const EncodedLine *encoded);
void encoded_line_free(EncodedLine *encoded);

/* How many of `ids` are the target's prefix (all of it, or none) or its language token. */
int codec_prefix_length(const Codec *codec, const int32_t *ids, int count);
/* Appends the target text that `ids` spell. For <unk>, see codec_has_inline_unknown. A byte piece that is
 * no part of a character becomes U+FFFD, and one for a control character is dropped. */
void codec_decode(const Codec *codec, const int32_t *ids, int count, Buffer *text);
/* The same as the vocabulary's tokens between spaces: the answer to a line that came in pieces. */
void codec_decode_pieces(const Codec *codec, const int32_t *ids, int count, Buffer *text);
