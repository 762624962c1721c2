#include "models/translate/scheduler.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

/* The sentences of one long segment can fill the translator's queue. So that they hold up no other source, this many
 * segments may wait whether or not there is room. */
enum { ALWAYS_QUEUED = 8 };
/* Blank segments take no room in the queue, and yet each holds memory until it is delivered. */
enum { MOST_READS_PER_STEP = 1024 };

typedef struct Submission {
    SegmentSource *source;
    int64_t index, bytes, bytes_done;
    PendingSegment *pending;
    SegmentProgress progress; /* after the last step */
} Submission;

void scheduler_add(Scheduler *scheduler, SegmentSource *source)
{
    RESERVE(scheduler->sources, scheduler->source_capacity, (size_t)scheduler->source_count + 1);
    scheduler->sources[scheduler->source_count++] = source;
}

/* While a segment ten times as long as the rest is running, the other slots get through ten batches. */
int64_t scheduler_window(const Scheduler *scheduler)
{
    const TranslatorConfig *config = translator_config(scheduler->translator);
    return 64 + (int64_t)config->batch_size * (config->batch_unit == UNIT_SENTENCES ? 12 : 1);
}

static void submit_next(Scheduler *scheduler, SegmentSource *source)
{
    const SourceCallbacks *callbacks = source->callbacks;
    const int64_t index = source->submitted;
    Error *err = &source->error;
    Segment segment = {0};
    const SourceStatus status = callbacks->read(source->context, index, &segment, err);
    source->is_idle = status == SOURCE_IDLE;
    source->failed = status == SOURCE_FAILED;
    if (status == SOURCE_END)
        source->count = index;
    if (status != SOURCE_READY)
        return;
    PendingSegment *pending = translator_submit(scheduler->translator, &segment, err);
    if (!pending && callbacks->refused && callbacks->refused(source->context, index, &segment, err))
        pending = translator_submit(scheduler->translator, &segment, err);
    source->failed = !pending;
    if (!pending)
        return;
    const SegmentProgress progress = translator_progress(pending);
    RESERVE(scheduler->submissions, scheduler->submission_capacity, (size_t)scheduler->submission_count + 1);
    scheduler->submissions[scheduler->submission_count++] =
        (Submission){source, source->submitted++, (int64_t)segment.text.size, 0, pending, progress};
    scheduler->unstarted += progress.sentences > 0;
}

/* The first source that may have a segment to read, going round from `start`; or -1. */
static int find_source(const Scheduler *scheduler, int start)
{
    for (int passed = 0; passed < scheduler->source_count; passed++) {
        const int index = (start + passed) % scheduler->source_count;
        const SegmentSource *source = scheduler->sources[index];
        if (!source->failed && !source->is_idle && source->submitted < source->count &&
            (!source->in_order || source->submitted - source->delivered < scheduler_window(scheduler)))
            return index;
    }
    return -1;
}

/* Every second segment is the oldest source's: while new sources keep coming, its own turn would never come again. */
static void submit_in_turn(Scheduler *scheduler)
{
    for (int reads = 0; reads < MOST_READS_PER_STEP; reads++) {
        const int index = find_source(scheduler, scheduler->oldest_is_next ? 0 : scheduler->turn);
        scheduler->stats.was_full = index >= 0 && !translator_has_room(scheduler->translator) &&
                                    (scheduler->source_count == 1 || scheduler->unstarted >= ALWAYS_QUEUED);
        if (index < 0 || scheduler->stats.was_full)
            return;
        if (!scheduler->oldest_is_next)
            scheduler->turn = index + 1;
        scheduler->oldest_is_next = !scheduler->oldest_is_next;
        submit_next(scheduler, scheduler->sources[index]);
    }
}

static void update_progress(SchedulerStats *stats, Submission *submission, double began)
{
    SegmentSource *source = submission->source;
    const SegmentProgress now = translator_progress(submission->pending);
    const int64_t done = now.sentences > 0 ? submission->bytes * now.finished / now.sentences : submission->bytes;
    stats->batch_sentences += now.started - submission->progress.finished;
    stats->was_full |= now.started < now.sentences;
    source->bytes_done += done - submission->bytes_done;
    if (source->started_at == 0 && (now.started > 0 || now.sentences == 0))
        source->started_at = began;
    submission->bytes_done = done;
    submission->progress = now;
}

static void deliver_finished(Scheduler *scheduler, double began)
{
    int kept = 0;
    for (int i = 0; i < scheduler->submission_count; i++) {
        Submission *submission = &scheduler->submissions[i];
        SegmentSource *source = submission->source;
        update_progress(&scheduler->stats, submission, began);
        const bool is_due = !source->failed && (!source->in_order || submission->index == source->delivered);
        const Translation *translation = is_due ? translator_collect(scheduler->translator, submission->pending) : NULL;
        if (!translation) {
            scheduler->submissions[kept++] = *submission;
            continue;
        }
        readability_merge(&source->readability, translation->readability);
        source->delivered++;
        if (source->callbacks->deliver)
            source->failed =
                !source->callbacks->deliver(source->context, submission->index, translation, &source->error);
    }
    scheduler->submission_count = kept;
}

/* Cancels the segments of failed sources, removes the sources that are over, and counts what is left. */
static void remove_ended(Scheduler *scheduler)
{
    SchedulerStats *stats = &scheduler->stats;
    stats->waiting = stats->running = scheduler->unstarted = 0;
    int kept = 0;
    for (int i = 0; i < scheduler->submission_count; i++) {
        const Submission submission = scheduler->submissions[i];
        if (submission.source->failed) {
            translator_cancel(scheduler->translator, submission.pending);
            continue;
        }
        scheduler->submissions[kept++] = submission;
        stats->waiting += submission.progress.sentences - submission.progress.started;
        stats->running += submission.progress.started - submission.progress.finished;
        scheduler->unstarted += submission.progress.started == 0;
    }
    scheduler->submission_count = kept;

    const int turn = scheduler->turn;
    kept = 0;
    for (int i = 0; i < scheduler->source_count; i++) {
        SegmentSource *source = scheduler->sources[i];
        if (!source->failed && source->delivered < source->count) {
            scheduler->sources[kept++] = source;
            stats->waiting += source->count == SEGMENTS_UNKNOWN ? 0 : source->count - source->submitted;
            continue;
        }
        scheduler->turn -= i < turn;
        if (source->callbacks->removed)
            source->callbacks->removed(source->context);
    }
    scheduler->source_count = kept;
}

static void fail_source(SegmentSource *source, const Error *error)
{
    source->failed = true;
    source->error = *error;
}

bool scheduler_step(Scheduler *scheduler, Error *err)
{
    submit_in_turn(scheduler);
    for (int i = 0; i < scheduler->source_count; i++) {
        SegmentSource *source = scheduler->sources[i];
        source->is_idle = false;
        if (!source->failed && source->callbacks->poll)
            source->failed = !source->callbacks->poll(source->context, &source->error);
    }
    remove_ended(scheduler);

    const double began = clock_seconds();
    const bool ok = scheduler->submission_count == 0 || translator_step(scheduler->translator, err);
    scheduler->stats.seconds = clock_seconds() - began;
    scheduler->stats.batch_sentences = 0;
    if (ok)
        deliver_finished(scheduler, began);
    for (int i = 0; i < scheduler->submission_count && !ok; i++)
        fail_source(scheduler->submissions[i].source, err);
    remove_ended(scheduler);
    return ok;
}

void scheduler_fail_all(Scheduler *scheduler, const Error *error)
{
    for (int i = 0; i < scheduler->source_count; i++)
        fail_source(scheduler->sources[i], error);
    remove_ended(scheduler);
}

void scheduler_free(Scheduler *scheduler)
{
    free(scheduler->sources);
    free(scheduler->submissions);
    *scheduler = (Scheduler){scheduler->translator};
}

bool scheduler_run(Scheduler *scheduler, SegmentSource *source, Error *err)
{
    scheduler_add(scheduler, source);
    while (scheduler->source_count > 0)
        scheduler_step(scheduler, err); /* its failure is the source's too */
    scheduler_free(scheduler);
    if (source->failed)
        *err = source->error;
    return !source->failed;
}
