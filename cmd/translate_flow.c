#include "cmd/translate_flow.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/memory.h"
#include "core/progress.h"
#include "core/stop.h"
#include "models/config.h"

#include <inttypes.h>
#include <stdlib.h>

enum { IDLE_MILLISECONDS = 50, PIECE_BYTES = 16 << 20, LONG_LINE_BYTES = MAX_POSITIONS / 2 };

typedef struct Pending {
    Job *job;
    double done;         /* for progress */
    uint64_t input_hash; /* up to and with this line */
} Pending;

/* Lines finish out of order and are written in order, so a ring holds those that are read and not yet written. */
typedef struct Run {
    const Flow *flow;
    Draft *draft; /* NULL for a pipe or a device */
    Progress progress;
    Pending *ring;
    int64_t capacity, read, written;
    bool ended;

    Bookmark bookmark; /* after the last line written */
    int64_t saved_lines;
    bool save_failed;
    double last_save, slowest_step, slowest_save;
} Run;

static Job *submit_line(const Flow *flow, const Feed *feed, Error *err)
{
    const LineReader *source = feed->readers[SOURCE];
    Request request = {
        .source = feed->lines[SOURCE],
        .target = feed->lines[TARGET],
        .score_target = feed->paths[TARGET] != NULL,
        .force_target = flow->force_target,
        .number = lines_number(source),
    };
    Job *job = translator_submit(flow->translator, &request, err);
    if (!job)
        error_prefix(err, "%s: line %" PRId64, lines_name(source), lines_number(source));
    return job;
}

/* Whether a line has too many tokens only the translator can say, and it should say so before the work. */
static bool try_long_lines(const Flow *flow, Error *err)
{
    const Feed *feed = flow->feed;
    if (feed->longest < LONG_LINE_BYTES)
        return true;
    Feed trial = {feed->paths, feed->reading, .is_part = feed->is_part, .first = feed->first, .end = feed->end};
    LineStatus status = feed_open(&trial, err) && feed_skip(&trial, 0, err) ? LINE_READ : LINE_FAILED;
    while (status == LINE_READ && (status = feed_next(&trial, err)) == LINE_READ) {
        if (trial.lines[SOURCE].size + trial.lines[TARGET].size < LONG_LINE_BYTES)
            continue;
        Job *job = submit_line(flow, &trial, err);
        if (job)
            translator_cancel(flow->translator, job);
        else
            status = LINE_FAILED;
    }
    feed_close(&trial);
    return status == LINE_END;
}

static bool enqueue_line(Run *run, Error *err)
{
    const Feed *feed = run->flow->feed;
    Job *job = submit_line(run->flow, feed, err);
    if (job)
        run->ring[run->read++ % run->capacity] = (Pending){job, feed_done(feed), feed->hash};
    return job != NULL;
}

/* Waits for an idle pipe only when there is nothing else to do, only briefly, and never with finished lines held
 * back. */
static bool submit_lines(Run *run, Error *err)
{
    const Flow *flow = run->flow;
    while (!run->ended && run->read - run->written < run->capacity && translator_has_room(flow->translator)) {
        if (feed_is_idle(flow->feed, 0)) {
            if (!report_flush(flow->report, err))
                return false;
            if (run->written < run->read || feed_is_idle(flow->feed, IDLE_MILLISECONDS))
                break;
        }
        LineStatus status = feed_next(flow->feed, err);
        if (status == LINE_FAILED || (status == LINE_READ && !enqueue_line(run, err)))
            return false;
        run->ended = status == LINE_END;
    }
    return true;
}

static bool write_finished(Run *run, Error *err)
{
    const Flow *flow = run->flow;
    for (; run->written < run->read; run->written++) {
        const Pending *pending = &run->ring[run->written % run->capacity];
        const Translation *translation = translator_collect(flow->translator, pending->job);
        if (!translation)
            break;
        bool added = report_add(flow->report, translation, err);
        run->bookmark.tally = flow->report->tally;
        run->bookmark.input_hash = pending->input_hash;
        if (!added)
            return false;
        progress_update(&run->progress, pending->done);
    }
    return true;
}

/* A failure costs nothing yet: the lines stay in memory for the next save, or for the output itself. */
static void save(Run *run)
{
    const double started = clock_seconds();
    if (run->bookmark.tally.lines > run->saved_lines) {
        Buffer bytes = {0};
        Error err;
        bookmark_encode(&run->bookmark, &bytes);
        run->save_failed = !draft_save(run->draft, buffer_span(&bytes), &err);
        if (run->save_failed)
            log_warning("%s; only the first %" PRId64 " lines are safe so far.", err.message, run->saved_lines);
        else
            run->saved_lines = run->bookmark.tally.lines;
        buffer_free(&bytes);
    }
    run->last_save = clock_seconds();
    run->slowest_save = MAX(run->slowest_save, run->last_save - started);
}

static bool is_save_due(const Run *run)
{
    const double every = run->flow->save_every;
    return stop_take_save_request() || (every > 0 && clock_seconds() - run->last_save >= every) ||
           (!run->save_failed && draft_unsaved_bytes(run->draft) >= PIECE_BYTES);
}

/* The stop is asked for after reading. Ctrl-C ends the program that feeds a pipe too, and the end of input that follows
 * must not pass for the real one. */
static bool take_turn(Run *run, Error *err)
{
    /* Time to end the step that has begun, to save, and to leave. */
    stop_set_margin(2 * (run->slowest_step + run->slowest_save) + 0.2);
    if (!submit_lines(run, err) || stop_cause())
        return false;
    const double started = clock_seconds();
    if (!translator_step(run->flow->translator, err))
        return false;
    const double seconds = clock_seconds() - started;
    run->slowest_step = MAX(run->slowest_step, seconds);
    if (!write_finished(run, err))
        return false;
    if (run->draft && is_save_due(run))
        save(run);
    return true;
}

static bool wind_up(Run *run, Error *err)
{
    if (!run->draft)
        return report_flush(run->flow->report, err) &&
               fail_stopped(err, "after %" PRId64 " lines", run->bookmark.tally.lines);
    if (draft_is_occupied(run->draft))
        return fail_stopped(err, "with nothing saved; %s still holds the earlier run's lines, for -resume",
                            draft_folder(run->draft));
    save(run);
    if (run->saved_lines == 0)
        return fail_stopped(err, "with nothing saved");
    return fail_stopped(err, "with %" PRId64 " lines saved in %s; the same command with -resume continues from there",
                        run->saved_lines, draft_folder(run->draft));
}

bool flow_run(const Flow *flow, Error *err)
{
    if (!try_long_lines(flow, err))
        return false;
    Run run = {flow, flow->report->draft, .bookmark = flow->bookmark, .saved_lines = flow->bookmark.tally.lines};
    /* While a line ten times as long as the rest is running, the other slots get through ten batches. */
    run.capacity = 64 + (int64_t)flow->config->batch_size * (flow->config->batch_unit == UNIT_SENTENCES ? 12 : 1);
    run.ring = mem_try_alloc(run.capacity, sizeof *run.ring, "-batch_size", err);
    if (!run.ring)
        return false;
    run.progress =
        progress_start("Translating", feed_done(flow->feed), flow->report->on_terminal ? 0 : feed_total(flow->feed));

    /* A pipe has nothing to save, and its reader may never take what a clean stop would flush. */
    stop_set_polling(run.draft != NULL);
    log_info("Translating shard 0.");
    const double started = run.last_save = clock_seconds();
    bool ok = true;
    while (ok && !(run.ended && run.written == run.read))
        ok = take_turn(&run, err);
    progress_finish(&run.progress);
    free(run.ring);
    if (!ok && stop_cause())
        return wind_up(&run, err);
    if (ok && report_finish(flow->report, clock_seconds() - started, err))
        return true;
    /* Once its cause is mended, a long job can go on. A short one leaves nothing behind. */
    if (run.saved_lines > 0 && !flow->report->finished) {
        save(&run);
        log_info("%" PRId64 " lines are saved in %s, for -resume.", run.saved_lines, draft_folder(run.draft));
    }
    return false;
}
