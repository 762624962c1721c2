/* One line's text on its way through the translator. A job's memory is reused for line after line. */
#pragma once

#include "models/translate/merge.h"
#include "models/translate/translator.h"

#include <sys/queue.h>

/* A job waits until its last part has started. */
typedef enum SegmentState {
    SEGMENT_SPARE,
    SEGMENT_WAITING,
    SEGMENT_RUNNING,
    SEGMENT_FINISHED,
    SEGMENT_STATES
} SegmentState;

struct PendingSegment {
    TAILQ_ENTRY(PendingSegment) link; /* among the jobs of the same state */
    SegmentState state;

    Buffer text;
    EncodedLine lines[SIDE_COUNT];
    bool score_target, force_target;
    uint64_t number;

    SentenceSplit split;
    int started, finished; /* parts */
    Merger merger;

    Translation translation;
    Hypothesis *hypotheses; /* [beam_size] */
    Buffer gold_text;
};

PendingSegment *pending_create(int beam_size);
void pending_free(PendingSegment *pending);

/* Cuts the request into tokens and parts. If it has no parts, its translation is complete. */
bool pending_read(PendingSegment *pending, const Segment *segment, SplitRules rules, Error *err);
