/* What the first bytes of a file say about it. They hold all that pruning asks, so no checkpoint has to be fetched for
 * that, and no second file has to be kept in step with it. */
#pragma once

#include "models/formats/checkpoint/checkpoint.h"

typedef enum Health {
    HEALTH_UNKNOWN,    /* not looked at */
    HEALTH_UNREADABLE, /* nothing shows that it ever was a checkpoint */
    HEALTH_FOREIGN,    /* another program's, a later release's, or one without a run */
    HEALTH_DAMAGED,
    HEALTH_PRESUMED, /* nothing is known against it */
    HEALTH_SOUND,    /* every checksum has been checked */
} Health;

typedef struct CheckpointSummary {
    Health health;
    uint32_t checksum; /* of all but the tensors */
    RunRecord run;     /* zero where there is none to read; it lacks the data position */
} CheckpointSummary;

/* The label needs this many of the file's first bytes, judging by those in `head`. */
uint64_t summary_size(Span head);
/* From that many bytes, or all of a shorter file. Never HEALTH_SOUND. */
CheckpointSummary summary_parse(Span head);
void summary_free(CheckpointSummary *label);
