/* A sentence in capitals is read in the case that the model knows (truecasing), and answered in capitals. */
#pragma once

#include "models/translate/requirements.h"

/* Whether the text outside the requirements has a word of two capitals or more, and no small letter. */
bool is_in_capitals(Span text, ByteRange within, const Requirements *requirements);

/* Rewrites each word of the range as whichever of "word", "Word" and "WORD" the source vocabulary makes likeliest.
 * While `is_first`, which a word clears, the first of those is taken only if the model lacks the capital. Returns
 * whether anything changed. */
bool capitals_restore_case(Rewriter *rewriter, ByteRange range, const Codec *codec, bool *is_first);
/* Rewrites the range in capitals, but for any <unk>. ß becomes SS. */
void capitals_raise(Rewriter *rewriter, ByteRange range);
