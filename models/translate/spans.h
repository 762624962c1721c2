/* Projects spans, which are byte ranges of a source text, onto its translation. Documents put their inline tags back
 * this way. The spans are nested or disjoint, and an empty one is a point, such as a picture or a note's mark.
 *
 * - Every span becomes a range of the translation, between characters. It is empty if the translation has no room.
 * - Spans that were nested stay nested, equal ones stay equal, and disjoint ones stay disjoint, though they may change
 *   places. A point at the edge of a span counts as outside it.
 * - A span over whole sentences covers their whole translations. One that goes from a sentence into the next covers the
 *   end of the first and the start of the second.
 * - A span over words covers their translations, with punctuation or a space at an end only where it had some there. A
 *   span over part of a word covers part of a word, and a drop capital stays at the start.
 * - A span over text that was copied, such as a protected span, a name or a whole sentence, covers exactly the copy.
 *   One over a term of the glossary covers exactly the term's translation.
 * - A point stays at the start or the end of its sentence, at the edge of the span that it touches, or else beside the
 *   translation of the word that it touches.
 *
 * The translation's text never depends on them. Only a sentence in which a span has an edge may be aligned, and time
 * grows as n log n with their number. */
#pragma once

#include "models/translate/projection.h"

/* A segment and its translation. The text between the sentences is white space, or was copied. */
typedef struct SegmentPair {
    Span source, target, prompt, target_prompt;
    const TranslatedSentence *sentences; /* in order */
    int sentence_count;
    const ByteRange *protected_spans; /* as in Segment */
    int protected_count;
    const Mark *marks; /* the target's */
    int mark_count;
} SegmentPair;

/* Whether either end lies inside a character. */
bool span_cuts_character(Span text, ByteRange span);
/* Fails unless each span lies within the text, and between its characters if that is UTF-8. */
bool spans_check(const ByteRange *spans, int count, Span text, Error *err);
/* Replaces each span by its range of the target. Call it only between the predictor's steps. Without sentences it needs
 * no aligner, and cannot fail. */
bool spans_project(Aligner *aligner, const Codec *codec, const SegmentPair *pair, ByteRange *spans, int count,
                   Error *err);
