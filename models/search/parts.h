/* Cuts a line into the parts that are translated alone: its sentences, and the clauses of those that are too long. */
#pragma once

#include "data/codec.h"

/* In the order of -split's choices. AUTO leaves a tokenised line whole unless it is too long. */
typedef enum SplitMode { SPLIT_NEVER, SPLIT_AUTO, SPLIT_ALWAYS } SplitMode;

/* Too long is longer than the model trained on, or than these where it does not say. They are OpenNMT-py's defaults. */
enum { ASSUMED_WORDS = 50, ASSUMED_TOKENS = 192 };

typedef struct Part {
    Span text;
    int tokens;     /* never 0 */
    int first_word; /* among the line's. In text without spaces, a word may go on from the part before. */
} Part;

/* Zero it once, and reuse it. */
typedef struct Parts {
    Part *items;
    int count;
    size_t capacity;
    EncodedLine trial;
} Parts;

/* `encoded` is the line as the codec read it. The parts point into `line`, and a blank one has none. */
void parts_find(Parts *parts, Span line, const EncodedLine *encoded, SplitMode mode, const Codec *codec);
void parts_free(Parts *parts);
