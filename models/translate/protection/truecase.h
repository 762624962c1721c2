/* A sentence in capitals is read in the case that the model knows (truecasing), and answered in capitals. */
#pragma once

#include "models/translate/protection/requirements.h"

/* Whether the text outside the requirements has a word of two capitals or more, and no small letter. */
bool is_in_capitals(Span text, ByteRange within, const Requirements *requirements);

/* Rewrites each word of the range as whichever of "word", "Word" and "WORD" the source vocabulary makes likeliest.
 * `is_first` says that the next word begins a sentence, and is cleared after it. Such a word keeps its capital unless
 * the model lacks that. Returns whether anything changed. */
bool truecase_range(EditedText *edited, ByteRange range, const Codec *codec, bool *is_first);
/* Rewrites the range in the target language's capitals, but for any <unk>. */
void upper_case_range(EditedText *edited, ByteRange range, const Codec *codec);
