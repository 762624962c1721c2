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
    PendingSegment *pending;
    InputSegment segment; /* whose text is gone */
} Pending;

/* Lines finish out of order and are written in order, so a ring holds those that are read and not yet written. */
typedef struct Run {
    const FileTranslation *task;
    ResumableFile *unfinished; /* NULL for a pipe or a device */
    Passages passages;
    Progress progress;
    Pending *ring;
    int64_t capacity, read, written;
    bool ended;
    Readability readability; /* of the lines written */

    ResumeState state; /* after the last line written */
    int64_t saved_lines;
    bool save_failed;
    double last_save, slowest_step, slowest_save;
} Run;

/* With -on_error skip, a line that the translator refuses is a bad one too. */
static PendingSegment *submit(const FileTranslation *task, const InputSegment *segment, Error *err)
{
    Segment request = {
        .text = segment->text[SOURCE],
        .target = segment->text[TARGET],
        .score_target = task->input->paths[TARGET] != NULL,
        .force_target = task->force_target,
        .number = segment->first_line,
        .verbatim = segment->is_bad,
        .from_user = true,
    };
    PendingSegment *pending = translator_submit(task->translator, &request, err);
    if (pending)
        return pending;
    error_prefix(err, "%s: line %" PRId64, lines_name(task->input->readers[SOURCE]), segment->first_line);
    if (!read_options_skip(&task->input->reading))
        return NULL;
    log_warning("%s; it is copied through.", err->message);
    request.verbatim = true;
    return translator_submit(task->translator, &request, err);
}

static bool try_passage(const FileTranslation *task, const InputSegment *segment, Error *err)
{
    if (segment->text[SOURCE].size + segment->text[TARGET].size < LONG_LINE_BYTES)
        return true;
    PendingSegment *pending = submit(task, segment, err);
    if (pending)
        translator_cancel(task->translator, pending);
    return pending != NULL;
}

/* Whether a line that stays whole has too many tokens only the translator can say, and it should say so before the
 * work. The longest line of a pipe is not known, and counts as 0. */
static bool try_long_lines(const FileTranslation *task, Error *err)
{
    const LineInput *input = task->input;
    if ((translator_config(task->translator)->split != SPLIT_NEVER && !input->paths[TARGET]) ||
        read_options_skip(&input->reading) || input->longest < (task->paragraphs ? 1 : LONG_LINE_BYTES))
        return true;
    LineInput trial = {input->paths, input->reading, .is_part = input->is_part, .first = input->first,
                       .end = input->end};
    Passages passages;
    passages_open(&passages, &trial, task->paragraphs, task->codec);
    LineStatus status = line_input_open(&trial, err) && line_input_skip(&trial, 0, err) ? LINE_READ : LINE_FAILED;
    for (const InputSegment *segment; status == LINE_READ;) {
        status = passages_read(&passages, &segment, err);
        if (segment && !try_passage(task, segment, err))
            status = LINE_FAILED;
    }
    passages_close(&passages);
    line_input_close(&trial);
    return status == LINE_END;
}

static bool read_line(Run *run, Error *err)
{
    const InputSegment *segment;
    const LineStatus status = passages_read(&run->passages, &segment, err);
    if (status == LINE_READ && run->task->input->fault)
        log_warning("%s; it is copied through.", run->task->input->fault);
    run->ended = status == LINE_END;
    if (!segment)
        return status != LINE_FAILED;
    PendingSegment *pending = submit(run->task, segment, err);
    if (pending)
        run->ring[run->read++ % run->capacity] = (Pending){pending, *segment};
    return pending != NULL;
}

/* Waits for an idle pipe only when there is nothing else to do, only briefly, and never with finished lines held
 * back. */
static bool submit_lines(Run *run, Error *err)
{
    const FileTranslation *task = run->task;
    while (!run->ended && run->read - run->written < run->capacity && translator_has_room(task->translator)) {
        if (line_input_is_idle(task->input, 0)) {
            if (!report_flush(task->report, err))
                return false;
            if (run->written < run->read || line_input_is_idle(task->input, IDLE_MILLISECONDS))
                break;
        }
        if (!read_line(run, err))
            return false;
    }
    return true;
}

static bool check_readable(const Run *run, Error *err)
{
    return translator_check_input(run->task->translator, run->readability, err) ||
           fail_within(err, "%s", lines_name(run->task->input->readers[SOURCE]));
}

static bool write_finished(Run *run, Error *err)
{
    const FileTranslation *task = run->task;
    for (; run->written < run->read; run->written++) {
        const Pending *pending = &run->ring[run->written % run->capacity];
        const Translation *translation = translator_collect(task->translator, pending->pending);
        if (!translation)
            break;
        readability_merge(&run->readability, translation->readability);
        if (run->readability.unreadable >= MOST_UNREADABLE && !check_readable(run, err))
            return false;
        bool added = report_add(task->report, translation, pending->segment.line_count, err);
        run->state.counts = task->report->counts;
        run->state.input_hash = pending->segment.input_hash;
        if (task->misses)
            word_counts_add_all(task->misses, translation->hypotheses[0].misses);
        if (!added)
            return false;
        progress_update(&run->progress, pending->segment.done);
    }
    return true;
}

/* A failure costs nothing yet: the lines stay in memory for the next save, or for the output itself. Lines that
 * are mostly unreadable are not saved, or a run that resumed after them would accept them. */
static void save(Run *run)
{
    const double started = clock_seconds();
    if (run->state.counts.lines > run->saved_lines && check_readable(run, &(Error){0})) {
        Buffer bytes = {0};
        Error err;
        resume_state_encode(&run->state, run->task->misses, &bytes);
        run->save_failed = !resumable_file_save(run->unfinished, buffer_span(&bytes), &err);
        if (run->save_failed)
            log_warning("%s; only the first %" PRId64 " lines are safe so far.", err.message, run->saved_lines);
        else
            run->saved_lines = run->state.counts.lines;
        buffer_free(&bytes);
    }
    run->last_save = clock_seconds();
    run->slowest_save = MAX(run->slowest_save, run->last_save - started);
}

static bool is_save_due(const Run *run)
{
    const double every = run->task->save_every;
    return stop_take_save_request() || (every > 0 && clock_seconds() - run->last_save >= every) ||
           (!run->save_failed && resumable_file_unsaved_bytes(run->unfinished) >= PIECE_BYTES);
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
    if (!translator_step(run->task->translator, err))
        return false;
    const double seconds = clock_seconds() - started;
    run->slowest_step = MAX(run->slowest_step, seconds);
    if (!write_finished(run, err))
        return false;
    if (run->unfinished && is_save_due(run))
        save(run);
    return true;
}

static bool save_and_stop(Run *run, Error *err)
{
    if (!run->unfinished)
        return report_flush(run->task->report, err) &&
               fail_stopped(err, "after %" PRId64 " lines", run->state.counts.lines);
    if (resumable_file_is_occupied(run->unfinished))
        return fail_stopped(err, "with nothing saved; %s still holds the earlier run's lines",
                            resumable_file_folder(run->unfinished));
    save(run);
    if (run->saved_lines == 0)
        return fail_stopped(err, "with nothing saved");
    return fail_stopped(err, "with %" PRId64 " lines saved in %s; the same command continues from there",
                        run->saved_lines, resumable_file_folder(run->unfinished));
}

bool translate_file(const FileTranslation *task, Error *err)
{
    if (!try_long_lines(task, err))
        return false;
    Run run = {task, task->report->unfinished, .state = task->state, .saved_lines = task->state.counts.lines};
    run.readability.total = task->state.counts.predicted.tokens * CHARACTERS_PER_TOKEN;
    /* While a line ten times as long as the rest is running, the other slots get through ten batches. */
    run.capacity = 64 + (int64_t)task->config->batch_size * (task->config->batch_unit == UNIT_SENTENCES ? 12 : 1);
    run.ring = mem_try_alloc(run.capacity, sizeof *run.ring, "-batch_size", err);
    if (!run.ring)
        return false;
    passages_open(&run.passages, task->input, task->paragraphs, task->codec);
    run.progress = progress_start("Translating", line_input_done(task->input),
                                  task->report->on_terminal ? 0 : line_input_total(task->input));

    /* A pipe has nothing to save, and its reader may never take what a clean stop would flush. */
    stop_set_polling(run.unfinished != NULL);
    log_info("Translating shard 0.");
    const double started = run.last_save = clock_seconds();
    bool ok = true;
    while (ok && !(run.ended && run.written == run.read))
        ok = take_turn(&run, err);
    progress_finish(&run.progress);
    report_flush_warnings(task->report);
    passages_close(&run.passages);
    free(run.ring);
    if (!ok && stop_cause())
        return save_and_stop(&run, err);
    if (ok && check_readable(&run, err) && report_finish(task->report, clock_seconds() - started, err))
        return true;
    /* Once its cause is mended, a long job can go on. A short one leaves nothing behind. */
    if (run.saved_lines > 0 && !task->report->finished) {
        save(&run);
        log_info("%" PRId64 " lines are saved in %s, and the same command continues from there.", run.saved_lines,
                 resumable_file_folder(run.unfinished));
    }
    return false;
}
