/* Decodes a stream to UTF-8 with iconv, by its byte order mark or by the name given as -encoding. */
#pragma once

#include "core/io/stream.h"

/* Replaces bytes that are invalid in the encoding. It never occurs in valid UTF-8. */
#define UNDECODABLE '\xff'

typedef struct Decoder Decoder;

/* A byte order mark overrides `encoding`, and so does text that is clearly UTF-8, because the files of one command
 * often differ. NULL means UTF-8. */
Decoder *decoder_create(const char *encoding, Error *err);
void decoder_free(Decoder *decoder);
/* As stream_read. UTF-8 passes through unchecked. */
bool decoder_read(Decoder *decoder, Stream *stream, Buffer *text, Error *err);
/* The same for a whole file in memory. */
bool decoder_convert(Decoder *decoder, Span bytes, Buffer *text, Error *err);
/* The encoding being converted from, or NULL while bytes are copied unchanged. */
const char *decoder_encoding(const Decoder *decoder);

/* "UTF-16LE" or "UTF-16BE" if `start` looks like UTF-16 without a byte order mark, or else NULL. Such text is often
 * valid UTF-8 too, and would be read as letters with spaces between them. */
const char *encoding_detect_utf16(Span start);
