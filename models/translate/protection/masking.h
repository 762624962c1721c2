/* Writes the text that the model reads: the sentence with each requirement shown, masked, simplified or hidden, as its
 * treatment says. A mask is a letter and then 1 + the index of its requirement, as in "X1". */
#pragma once

#include "models/translate/protection/alphabet.h"
#include "models/translate/protection/numbers.h"
#include "models/translate/protection/truecase.h"

/* A capital that stands before no digit in the sentence or the target prefix, and if possible one the model knows. */
char choose_mask_letter(const Alphabet *alphabet, Span sentence, Span prefix);

typedef struct MaskingInput {
    const Codec *codec;
    Span text;
    ByteRange body;         /* the text without its language tag */
    const Numbers *numbers; /* those in the text */
    char letter;
    Casing casing;
} MaskingInput;

/* Sets each requirement's `shown`. Returns whether truecasing changed any word. */
bool mask_source(EditedText *source, const MaskingInput *input, Requirements *list);
/* Gives the user's target prefix the source's masks, wherever it has the target of a masked requirement. */
void mask_target_prefix(EditedText *forced, Span text, char letter, const Requirements *list);
