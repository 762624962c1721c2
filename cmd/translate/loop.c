#include "cmd/translate/loop.h"

#include "cmd/translate/paragraphs.h"
#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/base/stop.h"
#include "models/network/spec.h"

#include <inttypes.h>
#include <stdlib.h>

enum { IDLE_MILLISECONDS = 50, PIECE_BYTES = 16 << 20, LONG_LINE_BYTES = MAX_POSITIONS / 2 };

/* An input is judged at its end, since a book may begin with foreign text. A long or endless one is also judged
 * whenever it has this many unreadable characters. */
enum { MOST_UNREADABLE = 100000 };
/* A bookmark counts tokens, and not the characters that were read. */
enum { CHARACTERS_PER_TOKEN = 4 };

typedef struct Pending {
    Job *job;
    Passage passage; /* whose text is gone */
} Pending;

/* Lines finish out of order and are written in order, so a ring holds those that are read and not yet written. */
typedef struct Run {
    const Flow *flow;
    ResumableFile *draft; /* NULL for a pipe or a device */
    Passages passages;
    Progress progress;
    Pending *ring;
    int64_t capacity, read, written;
    bool ended;
    Readability readability; /* of the lines written */

    ResumeState bookmark; /* after the last line written */
    int64_t saved_lines;
    bool save_failed;
    double last_save, slowest_step, slowest_save;
} Run;

/* With -on_error skip, a line that the translator refuses is a bad one too. */
static Job *submit(const Flow *flow, const Passage *passage, Error *err)
{
    Request request = {
        .source = passage->text[SOURCE],
        .target = passage->text[TARGET],
        .score_target = flow->feed->paths[TARGET] != NULL,
        .force_target = flow->force_target,
        .number = passage->first_line,
        .verbatim = passage->is_bad,
        .from_user = true,
    };
    Job *job = translator_submit(flow->translator, &request, err);
    if (job)
        return job;
    error_prefix(err, "%s: line %" PRId64, lines_name(flow->feed->readers[SOURCE]), passage->first_line);
    if (!read_options_skip(&flow->feed->reading))
        return NULL;
    log_warning("%s; it is copied through.", err->message);
    request.verbatim = true;
    return translator_submit(flow->translator, &request, err);
}

static bool try_passage(const Flow *flow, const Passage *passage, Error *err)
{
    if (passage->text[SOURCE].size + passage->text[TARGET].size < LONG_LINE_BYTES)
        return true;
    Job *job = submit(flow, passage, err);
    if (job)
        translator_cancel(flow->translator, job);
    return job != NULL;
}

/* Whether a line that stays whole has too many tokens only the translator can say, and it should say so before the
 * work. The longest line of a pipe is not known, and counts as 0. */
static bool try_long_lines(const Flow *flow, Error *err)
{
    const Feed *feed = flow->feed;
    if ((translator_config(flow->translator)->split != SPLIT_NEVER && !feed->paths[TARGET]) ||
        read_options_skip(&feed->reading) || feed->longest < (flow->paragraphs ? 1 : LONG_LINE_BYTES))
        return true;
    Feed trial = {feed->paths, feed->reading, .is_part = feed->is_part, .first = feed->first, .end = feed->end};
    Passages passages;
    passages_open(&passages, &trial, flow->paragraphs, flow->codec);
    LineStatus status = feed_open(&trial, err) && feed_skip(&trial, 0, err) ? LINE_READ : LINE_FAILED;
    for (const Passage *passage; status == LINE_READ;) {
        status = passages_read(&passages, &passage, err);
        if (passage && !try_passage(flow, passage, err))
            status = LINE_FAILED;
    }
    passages_close(&passages);
    feed_close(&trial);
    return status == LINE_END;
}

static bool read_line(Run *run, Error *err)
{
    const Passage *passage;
    const LineStatus status = passages_read(&run->passages, &passage, err);
    if (status == LINE_READ && run->flow->feed->fault)
        log_warning("%s; it is copied through.", run->flow->feed->fault);
    run->ended = status == LINE_END;
    if (!passage)
        return status != LINE_FAILED;
    Job *job = submit(run->flow, passage, err);
    if (job)
        run->ring[run->read++ % run->capacity] = (Pending){job, *passage};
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
        if (!read_line(run, err))
            return false;
    }
    return true;
}

static bool check_readable(const Run *run, Error *err)
{
    return translator_check_input(run->flow->translator, run->readability, err) ||
           fail_within(err, "%s", lines_name(run->flow->feed->readers[SOURCE]));
}

static bool write_finished(Run *run, Error *err)
{
    const Flow *flow = run->flow;
    for (; run->written < run->read; run->written++) {
        const Pending *pending = &run->ring[run->written % run->capacity];
        const Translation *translation = translator_collect(flow->translator, pending->job);
        if (!translation)
            break;
        readability_merge(&run->readability, translation->readability);
        if (run->readability.unreadable >= MOST_UNREADABLE && !check_readable(run, err))
            return false;
        bool added = report_add(flow->report, translation, pending->passage.line_count, err);
        run->bookmark.tally = flow->report->tally;
        run->bookmark.input_hash = pending->passage.input_hash;
        if (flow->misses)
            word_counts_add_all(flow->misses, translation->hypotheses[0].misses);
        if (!added)
            return false;
        progress_update(&run->progress, pending->passage.done);
    }
    return true;
}

/* A failure costs nothing yet: the lines stay in memory for the next save, or for the output itself. Lines that
 * are mostly unreadable are not saved, or a run that resumed after them would accept them. */
static void save(Run *run)
{
    const double started = clock_seconds();
    if (run->bookmark.tally.lines > run->saved_lines && check_readable(run, &(Error){0})) {
        Buffer bytes = {0};
        Error err;
        resume_state_encode(&run->bookmark, run->flow->misses, &bytes);
        run->save_failed = !resumable_file_save(run->draft, buffer_span(&bytes), &err);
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
           (!run->save_failed && resumable_file_unsaved_bytes(run->draft) >= PIECE_BYTES);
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
    if (resumable_file_is_occupied(run->draft))
        return fail_stopped(err, "with nothing saved; %s still holds the earlier run's lines",
                            resumable_file_folder(run->draft));
    save(run);
    if (run->saved_lines == 0)
        return fail_stopped(err, "with nothing saved");
    return fail_stopped(err, "with %" PRId64 " lines saved in %s; the same command continues from there",
                        run->saved_lines, resumable_file_folder(run->draft));
}

bool flow_run(const Flow *flow, Error *err)
{
    if (!try_long_lines(flow, err))
        return false;
    Run run = {flow, flow->report->draft, .bookmark = flow->bookmark, .saved_lines = flow->bookmark.tally.lines};
    run.readability.total = flow->bookmark.tally.predicted.tokens * CHARACTERS_PER_TOKEN;
    /* While a line ten times as long as the rest is running, the other slots get through ten batches. */
    run.capacity = 64 + (int64_t)flow->config->batch_size * (flow->config->batch_unit == UNIT_SENTENCES ? 12 : 1);
    run.ring = mem_try_alloc(run.capacity, sizeof *run.ring, "-batch_size", err);
    if (!run.ring)
        return false;
    passages_open(&run.passages, flow->feed, flow->paragraphs, flow->codec);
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
    report_flush_warnings(flow->report);
    passages_close(&run.passages);
    free(run.ring);
    if (!ok && stop_cause())
        return wind_up(&run, err);
    if (ok && check_readable(&run, err) && report_finish(flow->report, clock_seconds() - started, err))
        return true;
    /* Once its cause is mended, a long job can go on. A short one leaves nothing behind. */
    if (run.saved_lines > 0 && !flow->report->finished) {
        save(&run);
        log_info("%" PRId64 " lines are saved in %s, and the same command continues from there.", run.saved_lines,
                 resumable_file_folder(run.draft));
    }
    return false;
}
