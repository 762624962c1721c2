/* Byte offsets of tokens in the text that they were cut from. They are computed on request, so encoding costs nothing
 * more for those who need none. */
#pragma once

#include "tokenizers/encode.h"

/* Fills `ranges`, [encoded->count], for the `text` that codec_encode was given. Tokens that share a character, as its
 * bytes or the letters of a ligature do, each get all of it. A token that spells nothing of the text, such as a prefix,
 * gets an empty range. Where a word's tokens cannot be matched with its characters, each gets the whole word. */
void token_ranges(const EncodedLine *encoded, Span text, ByteRange *ranges);
