/* Sentence splitting for the translator. A segment is cut into the units that are translated alone: its sentences,
 * where one that is too long is cut into clauses, each of which then counts as a sentence. Everything else that the
 * translation must have, such as line breaks, is kept to go between them. */
#pragma once

#include "models/translate/protection/protection.h"

/* AUTO cuts at every sentence end, unless the model is known to have trained on lines of several sentences, or on text
 * that is no prose. For such a model it cuts only a line that is too long. */
typedef enum SplitMode { SPLIT_AUTO, SPLIT_ALWAYS, SPLIT_NEVER } SplitMode;

/* Too long is longer than the model trained on, or than these where it does not say. They are OpenNMT-py's defaults. */
enum { ASSUMED_WORDS = 50, ASSUMED_TOKENS = 192 };

typedef struct SplitRules {
    const Codec *codec;
    InputKind input_kind; /* the codec's */
    SplitMode mode;
    bool keep_margins;            /* the white space around tokenised text too, and not only that around raw text */
    bool copy_unreadable;         /* a sentence that the model certainly cannot read is kept, not translated */
    int prompt_tokens;            /* each sentence leaves room for these among the model's positions */
    int joined_sentences;         /* so many at the start stay together, whatever their length */
    const Protection *protection; /* NULL, or finds more spans that no cut may enter */
} SplitRules;

typedef struct Sentence {
    Span text;
    int tokens;      /* never 0 */
    int first_word;  /* among the segment's. In text without spaces, a word may go on from the sentence before. */
    bool is_whole;   /* the sentence is the whole segment, as that was encoded */
    int32_t tag;     /* the id of the last language tag so far, or NO_ID */
    size_t kept_end; /* the kept text up to here goes before this sentence's translation */
    int first_span, span_count; /* among the split's */
    bool is_unreadable;         /* only where there are spans: otherwise such a sentence is among the kept text */
} Sentence;

/* Zero it once, and reuse it. */
typedef struct SentenceSplit {
    Sentence *items;
    int count;
    size_t capacity;
    Buffer kept; /* margins, line breaks and copied sentences, in order */
    bool has_copy;
    Readability readability;

    Requirements spans; /* the caller's, which it sets before each split, and then those of the rules' protection too */

    EncodedLine scratch, outline_tokens, recased_tokens;
    EditedText recased;
    EditedText outline; /* the line with one digit in place of each span */
    Buffer spelled;     /* the words of a line that came in pieces */
} SentenceSplit;

/* `encoded` is the line as the codec read it, and a blank one has no sentences. Their text points into `line`, unless
 * that came in subword pieces. */
void split_sentences(SentenceSplit *split, Span line, const EncodedLine *encoded, const SplitRules *rules);
void sentence_split_free(SentenceSplit *split);
