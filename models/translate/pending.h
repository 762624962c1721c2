/* A segment inside the translator: its text, tokens and sentences, and the hypotheses found so far. The memory is
 * reused for segment after segment. */
#pragma once

#include "models/translate/aligner.h"
#include "models/translate/languages.h"
#include "models/translate/merge.h"
#include "models/translate/protection/number_words.h"
#include "models/translate/segment.h"

#include <sys/queue.h>

/* A segment is waiting until its last sentence has started. */
typedef enum SegmentState {
    SEGMENT_SPARE,
    SEGMENT_WAITING,
    SEGMENT_RUNNING,
    SEGMENT_FINISHED,
    SEGMENT_STATES
} SegmentState;

typedef struct PendingSegment {
    TAILQ_ENTRY(PendingSegment) link; /* among those of the same state */
    SegmentState state;

    Buffer text;
    EncodedLine lines[SIDE_COUNT];
    Buffer prompt; /* the tokens that go before each sentence */
    bool score_target, force_target;
    uint64_t number;
    const Glossary *glossary;
    ByteRange *spans; /* of the text, and once it is finished of the translation; then come the protected ones */
    int span_count;
    bool answers_in_pieces;
    const NumberStyle *styles[SIDE_COUNT];

    SentenceSplit split;
    int started, finished; /* sentences */
    Merger merger;

    Translation translation;
    Hypothesis *hypotheses; /* [n_best] */
    TranslatedSentence *sentences;
    Buffer gold_text;
    size_t span_capacity, hypothesis_capacity, sentence_capacity;
} PendingSegment;

/* For one that began zeroed on the heap. */
void pending_free(PendingSegment *pending);

/* Copies the segment, and cuts it into tokens and sentences. If it has no sentence, its translation is complete. */
bool pending_read(PendingSegment *pending, const Segment *segment, SplitRules rules, const Languages *languages,
                  PromptPair prompt, Error *err);
/* Completes the translation, once the merger has the hypotheses of every sentence. Call it only between the
 * predictor's steps. */
bool pending_finish(PendingSegment *pending, Aligner *aligner, const Codec *codec, Error *err);
