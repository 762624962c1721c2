/* A checkpoint's summary: its status and its RunRecord, read from the first bytes of the file. That is all that pruning
 * needs, so it fetches no checkpoint, and no index file has to be kept up to date. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"

/* From CHECKPOINT_UNCHECKED on, a checkpoint is usable. */
typedef enum CheckpointStatus {
    CHECKPOINT_NOT_READ,
    CHECKPOINT_UNREADABLE, /* nothing shows that it ever was a checkpoint */
    CHECKPOINT_FOREIGN,    /* another program's, a later release's, or one without a run */
    CHECKPOINT_DAMAGED,
    CHECKPOINT_UNCHECKED, /* its summary is intact, but its tensors have not been read */
    CHECKPOINT_VERIFIED,  /* every checksum has been checked */
} CheckpointStatus;

typedef struct CheckpointSummary {
    CheckpointStatus status;
    uint32_t checksum; /* of all but the tensors */
    RunRecord run;     /* zero where there is none to read; it lacks the data position */
    ModelSpec spec;
    OptimizerConfig optimizer;
} CheckpointSummary;

/* The summary needs this many of the file's first bytes, judging by those in `head`. */
uint64_t summary_size(Span head);
/* From that many bytes, or all of a shorter file. Never CHECKPOINT_VERIFIED. */
CheckpointSummary summary_parse(Span head);
void summary_free(CheckpointSummary *summary);
