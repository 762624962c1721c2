/* The loop that drives a translator for `translate`, `serve` and validation. Each step reads segments from the sources,
 * submits them, runs one step of the search, and delivers the translations that are finished.
 *
 * Several sources share the batches fairly: they take turns, a segment each, and between two turns the oldest gets one.
 * The scheduler never waits and never looks at a global, so only a source's own callbacks can cancel it. One thread at
 * a time may use it, and the callbacks run on that thread. */
#pragma once

#include "models/translate/translator.h"

#define SEGMENTS_UNKNOWN INT64_MAX

typedef enum SourceStatus {
    SOURCE_READY, /* it has filled the segment */
    SOURCE_IDLE,  /* it has none now; ask again in the next step */
    SOURCE_END,
    SOURCE_FAILED
} SourceStatus;

/* A callback that fails sets `err`. That cancels its source, and no other. Only `read` is required. */
typedef struct SourceCallbacks {
    /* Segments are numbered from 0, and their text has to last only until the source's next `read`. */
    SourceStatus (*read)(void *context, int64_t index, Segment *segment, Error *err);
    bool (*deliver)(void *context, int64_t index, const Translation *translation, Error *err);
    /* The translator has refused the segment, for the reason in `err`. Either fail, or change it for a second try. */
    bool (*refused)(void *context, int64_t index, Segment *segment, Error *err);
    /* In every step, after reading and before the search. This is the place to cancel, and to report progress. */
    bool (*poll)(void *context, Error *err);
    /* The source has ended or failed, and the scheduler will not touch it again. */
    void (*removed)(void *context);
} SourceCallbacks;

/* A file, a request, or any other sequence of segments. Set the first four members, and zero the rest. */
typedef struct SegmentSource {
    const SourceCallbacks *callbacks;
    void *context;
    int64_t count; /* of its segments, or SEGMENTS_UNKNOWN until `read` gives SOURCE_END */
    bool in_order; /* deliver by index, with at most scheduler_window segments read and not yet delivered */

    int64_t submitted, delivered;
    int64_t bytes_done;      /* of the segments' text; a segment in progress counts by its finished sentences */
    double started_at;       /* by clock_seconds: when its first sentence got a slot, or 0 */
    Readability readability; /* summed over the delivered translations, for translator_check_input */
    bool is_idle, failed;
    Error error;
} SegmentSource;

typedef struct SchedulerStats {
    int64_t waiting, running; /* sentences. A segment that is still to be read counts as one, where it is known. */
    /* Of the last step: */
    int batch_sentences;
    bool was_full;  /* other sentences had to wait */
    double seconds; /* in the translator */
} SchedulerStats;

/* Set the translator, and zero the rest. */
typedef struct Scheduler {
    Translator *translator;
    SchedulerStats stats;
    SegmentSource **sources;        /* oldest first */
    struct Submission *submissions; /* the segments that the translator has, oldest first */
    int source_count, submission_count;
    size_t source_capacity, submission_capacity;
    int turn, unstarted; /* the index of the source that is next; the submissions of which no sentence has started */
    bool oldest_is_next;
} Scheduler;

/* The source must not move until it is removed. */
void scheduler_add(Scheduler *scheduler, SegmentSource *source);
/* Fails if the translator's step does, and then so does every source that had a segment in it. */
bool scheduler_step(Scheduler *scheduler, Error *err);
/* Removes every source, as failed with this error. */
void scheduler_fail_all(Scheduler *scheduler, const Error *error);
/* Once it has no source. */
void scheduler_free(Scheduler *scheduler);

/* For one source: adds it to an empty scheduler, steps until it has ended or failed, and frees the scheduler. */
bool scheduler_run(Scheduler *scheduler, SegmentSource *source, Error *err);
int64_t scheduler_window(const Scheduler *scheduler);
