/* Joins hard-wrapped lines into paragraphs, each to be translated as one segment. */
#pragma once

#include "tokenizers/codec.h"
#include "tokenizers/split/paragraph.h"

/* Zero it, and do not move it. */
typedef struct ParagraphJoiner {
    JoinedLines paragraph;
    bool has_lines, is_verbatim;
    Vocab *known_words;
    Buffer finished, folded;
} ParagraphJoiner;

/* Optional: the words that the model knows then decide whether a hyphen at the end of a line stays. */
void paragraph_joiner_use_codec(ParagraphJoiner *joiner, const Codec *codec);
void paragraph_joiner_free(ParagraphJoiner *joiner);

/* Adds a line, and returns whether it begins a new paragraph. If so `finished` is the one before, until the next call.
 * A verbatim line may be any bytes, and is a paragraph of its own. */
bool paragraph_joiner_add(ParagraphJoiner *joiner, Span line, bool verbatim, Span *finished);
/* At the end of the text: gives the last paragraph, or returns false if there is none. */
bool paragraph_joiner_end(ParagraphJoiner *joiner, Span *finished);
