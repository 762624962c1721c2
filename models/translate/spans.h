/* Projects spans, which are byte ranges of a source text, onto its translation by word alignment. */
#pragma once

#include "models/translate/hypothesis.h"
#include "tokenizers/encode.h"

/* Replaces each span by the range of the hypothesis's text from the first to the last word that is linked to a source
 * word which the span overlaps. That is {0, 0} if there is no such word. `pieces` is the target's tokenizer if the
 * hypothesis is written in subword pieces, and otherwise NULL. */
void spans_project(ByteRange *spans, int count, const EncodedLine *source, const Hypothesis *hypothesis,
                   const Tokenizer *pieces);
