/* Decides where in a translation each requirement goes that the model left out, by word alignment, and which strays are
 * deleted. It cannot fail: without links, a requirement goes to the end. */
#pragma once

#include "models/translate/hypothesis.h"
#include "models/translate/protection/verifier.h"

enum { NO_REQUIREMENT = -1 };

/* A range of the translation, and the requirement whose target takes its place. */
typedef struct Placement {
    ByteRange range;
    int requirement;
    bool space_before, space_after;
    bool is_written; /* the range has a form of one of its senses, which stays */
} Placement;

typedef struct TargetWord {
    ByteRange range, core;  /* with its punctuation, and without. The core may be empty. */
    int first_link, source; /* the source word of that link, or -1 if it has none */
} TargetWord;

/* Zero it once, and reuse it. */
typedef struct Placer {
    Placement *placements; /* in order, and without overlaps */
    int count;
    unsigned fallbacks; /* a set of Fallback */
    TargetWord *words;
    int word_count;
    size_t capacity, word_capacity;
} Placer;

/* One hypothesis of an attempt, as the model wrote it. */
typedef struct Draft {
    const Attempt *attempt;
    const Hypothesis *hypothesis;
    size_t forced_size;        /* the bytes at its start that the user gave, whose numbers are left alone */
    const EncodedLine *source; /* of attempt->source, whose words the hypothesis's links count */
    size_t *tag_places;        /* from tags_project; NULL if no tag was hidden */
} Draft;

/* `verifier` has verified the hypothesis's text. This changes its findings, so they cannot be used again. */
void placer_place(Placer *placer, const Draft *draft, Verifier *verifier);
void placer_free(Placer *placer);
