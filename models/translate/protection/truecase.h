/* A sentence in capitals or in title case is read in the case that the model knows (truecasing). One in capitals is
 * answered in capitals. */
#pragma once

#include "models/translate/protection/requirements.h"

typedef enum Casing {
    CASING_PLAIN,
    CASING_CAPITALS, /* a word of two capitals or more, and no small letter */
    /* Most words are capitalised, and the rest are short. Two of those after the first are words that the model knows
     * far better in small letters, which tells a title from a sentence full of names. */
    CASING_TITLE
} Casing;

/* Of the text outside the requirements. */
Casing casing_of(const Codec *codec, Span text, ByteRange within, const Requirements *requirements);

/* Rewrites each word of the range as whichever of "word", "Word" and "WORD" the source vocabulary makes likeliest. In a
 * title, a word with a capital after its first letter stays as it is. `is_first` says that the next word begins a
 * sentence, and is cleared after it. Such a word keeps its capital unless the model lacks that. Returns whether
 * anything changed. */
bool truecase_range(EditedText *edited, ByteRange range, const Codec *codec, Casing casing, bool *is_first);
/* Rewrites the range in the target language's capitals, but for any <unk>. */
void upper_case_range(EditedText *edited, ByteRange range, const Codec *codec);
