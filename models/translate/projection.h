/* Places the spans of one sentence in its translation. spans.h has the contract, and does the same for a segment.
 * docs/development/word-alignment.md describes the method. */
#pragma once

#include "models/translate/aligner.h"
#include "models/translate/segment.h"

/* A sentence as the user wrote it, and its final translation. Neither has white space at its ends. */
typedef struct SentencePair {
    Span source, target;
    Span prompt; /* as for encoded_line_add_prompt */
    int32_t tag; /* as for encoded_line_add_tag, or NO_ID */
    Span target_prompt;
} SentencePair;

/* The part of a span that lies in one sentence. Its ranges count from the starts of the pair's texts. */
typedef struct SpanPart {
    ByteRange source, target;
    bool from_start, to_end; /* the span begins before the sentence, or ends after it; so will its translation */
    bool is_protected;       /* the translation has a copy of its text */
    ByteRange term;          /* if it is a term of the glossary, where its translation lies; otherwise empty */
} SpanPart;

/* Sets the parts' targets. They come in order of their starts, a point first and otherwise the outer one first. It may
 * use the aligner, so call it only between the predictor's steps. */
bool project_parts(Aligner *aligner, const Codec *codec, const SentencePair *pair, SpanPart *parts, int count,
                   Error *err);
