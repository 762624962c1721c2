/* What a translator takes and what it gives back. Every kind of input, from a line of a file to an item of an HTTP
 * request, becomes a Segment. */
#pragma once

#include "data/dictionary/glossary.h"
#include "models/translate/hypothesis.h"
#include "models/translate/language_choice.h"
#include "models/translate/readability.h"

/* A text of any length, which the translator splits into sentences itself. All but `text` may be zero. */
typedef struct Segment {
    Span text;
    Span target;                     /* a known translation, or its beginning */
    bool score_target, force_target; /* report the log-probability of `target`; begin the translation with it */

    /* Ranges of `text` to find in the translation, nested or disjoint. An empty one is a point. spans.h has the rest of
     * the contract. */
    const ByteRange *spans;
    int span_count;
    /* Ranges of `text` to copy exactly, such as inline code, whatever the config protects. They are in order, and do
     * not overlap. One of `spans` that is the same range is found exactly on the copy. */
    const ByteRange *protected_spans;
    int protected_count;
    LanguagePair languages; /* each that is given takes the place of the config's */
    /* NULL, or terms that go before those of the config's glossary. It must last until the segment is released. */
    const Glossary *glossary;

    int n_best;        /* if not 0, in place of the config's */
    uint64_t number;   /* with the seed, decides what sampling draws */
    bool verbatim;     /* the text, which may then be any bytes, comes back as every hypothesis */
    bool from_user;    /* on_unreadable applies, and a model with several languages must be told which */
    bool keep_margins; /* keep the white space around tokenised text too, and not only that around raw text */
} Segment;

/* What it took to keep protected text and numbers in a translation, where the first search did not. */
typedef enum Fallback {
    FALLBACK_SEARCHED_AGAIN = 1 << 0, /* a sentence was translated again, from another source or with constraints */
    FALLBACK_PLACED = 1 << 1,         /* text that the model left out was put in by word alignment */
    FALLBACK_CORRECTED = 1 << 2,      /* a number that the model changed or invented was replaced or removed */
    FALLBACK_SPELLING = 1 << 3,       /* a word that the model cannot spell was avoided, or its letter is a guess */
} Fallback;

/* A range of a source text, and the range of a translation that came from it. */
typedef struct RangePair {
    ByteRange source, target;
} RangePair;

typedef struct TranslatedSentence {
    RangePair ranges; /* in the segment's text and its best hypothesis */
    int32_t tag;      /* its language tag, or NO_ID */
    float log_prob;
} TranslatedSentence;

/* A blank segment scores 0, and one of several sentences scores their sum. */
typedef struct Translation {
    const EncodedLine *source;    /* its word_ranges are offsets into the segment's text */
    const Hypothesis *hypotheses; /* best first */
    int count;                    /* n_best */
    Hypothesis gold;              /* with score_target: the target as the model reads it, and its log-probability */
    const ByteRange *spans;       /* for each of the segment's, a range of the best hypothesis: see spans.h */

    Span text;                           /* the segment's */
    const ByteRange *protected_spans;    /* the segment's */
    const TranslatedSentence *sentences; /* in order, without those that the model cannot read */
    int protected_count, sentence_count;

    bool looped;        /* a loop was cut out of the best hypothesis */
    bool capped;        /* one of its sentences has no loop and yet ran to the length limit. Neither with keep_loops. */
    bool copied;        /* it has a sentence of the source that the model cannot read */
    unsigned fallbacks; /* a set of Fallback, over the sentences of the best hypothesis */
    Readability readability;
    int64_t steps; /* of the search, summed over the sentences */
} Translation;
