/* SentencePiece's byte fallback: a character that a model has no piece for is spelled in pieces such as <0xE2>. */
#pragma once

#include "core/base/span.h"

#include <ctype.h>
#include <stdlib.h>

#define BYTE_PIECE_FORMAT "<0x%02X>"

enum { BYTE_PIECES = 256 };

static inline bool is_byte_piece(Span piece)
{
    return piece.size == strlen("<0x00>") && span_starts_with(piece, "<0x") && isxdigit((uint8_t)piece.data[3]) &&
           isxdigit((uint8_t)piece.data[4]) && piece.data[5] == '>';
}

/* The byte that such a piece stands for. */
static inline char byte_piece_value(Span piece)
{
    return (char)strtol(piece.data + strlen("<0x"), NULL, 16);
}
