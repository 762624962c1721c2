/* From the bytes of a stream to UTF-8, and a guess at the encoding of bytes that are not. */
#pragma once

#include "core/io/stream.h"

/* Stands in the text for bytes that the encoding does not have. Valid UTF-8 never holds it. */
#define UNDECODABLE '\xff'

typedef struct Decoder Decoder;

/* A byte order mark overrules `encoding`, and so does text that is plainly UTF-8: the files of one command often
 * differ. NULL is UTF-8. */
Decoder *decoder_create(const char *encoding, Error *err);
void decoder_free(Decoder *decoder);
/* As stream_read. UTF-8 passes through unchecked. */
bool decoder_read(Decoder *decoder, Stream *stream, Buffer *text, Error *err);
/* What it converts from, or NULL while it converts nothing. */
const char *decoder_encoding(const Decoder *decoder);

typedef struct EncodingGuess {
    char name[32];    /* as -encoding takes it; empty if there is no telling */
    char reading[96]; /* the start of the word, in that encoding; may be empty */
    bool minority;    /* the text has more lines with UTF-8's accents than lines that are not UTF-8 */
} EncodingGuess;

/* `text` is some lines, in which the byte at `fault` is not UTF-8. */
EncodingGuess encoding_guess(Span text, size_t fault);
/* Names UTF-16 that has no byte order mark, by the high halves of its first characters, or returns NULL. */
const char *encoding_guess_wide(Span start);
