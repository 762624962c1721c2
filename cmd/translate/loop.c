#include "cmd/translate/loop.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "core/base/stop.h"
#include "models/network/spec.h"
#include "models/translate/scheduler.h"

#include <inttypes.h>

enum { IDLE_MILLISECONDS = 50, MOST_UNSAVED_BYTES = 16 << 20, LONG_LINE_BYTES = MAX_POSITIONS / 2 };

/* The resume state counts tokens, and not the characters that were read. */
enum { CHARACTERS_PER_TOKEN = 4 };

typedef struct Run {
    const FileTranslation *task;
    ResumableFile *unfinished; /* NULL for a pipe or a device */
    Scheduler scheduler;
    SegmentSource source;
    InputSegment *ring; /* [scheduler_window]: those that are read and not yet written, whose text is gone */
    bool ended;
    double bytes_read; /* of a document's text */
    Progress progress;

    ResumeState state; /* after the last line written */
    int64_t saved_lines;
    bool save_failed;
    double last_save, slowest_step, slowest_save;
} Run;

static Segment segment_of(const FileTranslation *task, const InputSegment *lines)
{
    return (Segment){
        .text = lines->text[SOURCE],
        .target = lines->text[TARGET],
        .score_target = task->input->paths[TARGET] != NULL,
        .force_target = task->force_target,
        .number = lines->first_line,
        .verbatim = lines->is_bad,
        .from_user = true,
    };
}

static const char *input_name(const FileTranslation *task)
{
    return task->document ? task->document->name : lines_name(task->input->readers[SOURCE]);
}

static bool fail_at_line(const FileTranslation *task, const Segment *segment, Error *err)
{
    AUTO(buffer_free) Buffer place = {0};
    if (task->document)
        document_describe_place(task->document->document, (int32_t)segment->number - 1, &place);
    else
        buffer_printf(&place, "line %" PRIu64, segment->number);
    return fail_within(err, "%s: %s", input_name(task), buffer_span(&place).data);
}

static bool check_long_line(const FileTranslation *task, const InputSegment *lines, Error *err)
{
    const Segment segment = segment_of(task, lines);
    if (segment.text.size + segment.target.size < LONG_LINE_BYTES)
        return true;
    PendingSegment *pending = translator_submit(task->translator, &segment, err);
    if (pending)
        translator_cancel(task->translator, pending);
    return pending || fail_at_line(task, &segment, err);
}

/* A line that has to stay whole may have too many tokens. Only the translator can tell, so it is shown the long lines
 * before the work begins. The longest line of a pipe is not known, and counts as 0. */
static bool check_long_lines(const FileTranslation *task, Error *err)
{
    const LineInput *input = task->input;
    if ((translator_config(task->translator)->split != SPLIT_NEVER && !input->paths[TARGET]) ||
        read_options_skip(&input->reading) || input->longest < (input->paragraphs ? 1 : LONG_LINE_BYTES))
        return true;
    AUTO(line_input_close)
    LineInput trial = {input->paths, input->reading, input->paragraphs, input->is_part, input->first, input->end};
    if (trial.paragraphs)
        paragraph_joiner_use_codec(&trial.joiner, task->codec);
    LineStatus status = line_input_open(&trial, err) && line_input_skip(&trial, 0, err) ? LINE_READ : LINE_FAILED;
    for (InputSegment lines; status == LINE_READ;) {
        status = line_input_next(&trial, &lines, err);
        status = check_long_line(task, &lines, err) ? status : LINE_FAILED;
    }
    return status == LINE_END;
}

/* Waits for an idle pipe only when there is nothing else to do, only briefly, and never with finished lines held
 * back. */
static SourceStatus read_segment(void *context, int64_t index, Segment *segment, Error *err)
{
    Run *run = context;
    LineInput *input = run->task->input;
    InputSegment *lines = &run->ring[index % scheduler_window(&run->scheduler)];
    for (lines->line_count = 0; lines->line_count == 0;) {
        if (run->ended)
            return SOURCE_END;
        if (line_input_is_idle(input, 0)) {
            if (!report_flush(run->task->report, err))
                return SOURCE_FAILED;
            if (run->source.delivered < index || line_input_is_idle(input, IDLE_MILLISECONDS))
                return SOURCE_IDLE;
        }
        const LineStatus status = line_input_next(input, lines, err);
        if (status == LINE_FAILED)
            return SOURCE_FAILED;
        run->ended = status == LINE_END;
        if (!run->ended && input->fault)
            log_warning("%s; it is copied through.", input->fault);
    }
    *segment = segment_of(run->task, lines);
    return SOURCE_READY;
}

/* The bytes of text in a document's first segments. */
static double document_bytes(const Document *document, int64_t count)
{
    size_t bytes = 0;
    for (int32_t i = 0; i < count; i++)
        bytes += document_unit(document, i).text.size;
    return (double)bytes;
}

static SourceStatus read_document_segment(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)err;
    Run *run = context;
    const DocumentFile *file = run->task->document;
    const int64_t unit = run->task->state.counts.lines + index;
    if (unit == document_unit_count(file->document))
        return SOURCE_END;
    *segment = document_segment(file->document, unit);
    run->bytes_read += (double)segment->text.size;
    run->ring[index % scheduler_window(&run->scheduler)] =
        (InputSegment){.line_count = 1, .done = run->bytes_read, .input_hash = file->hash};
    return SOURCE_READY;
}

/* With -on_error skip, a line that the translator refuses is a bad one too. */
static bool skip_refused(void *context, int64_t index, Segment *segment, Error *err)
{
    (void)index;
    const FileTranslation *task = ((const Run *)context)->task;
    fail_at_line(task, segment, err);
    segment->verbatim = read_options_skip(&task->input->reading);
    if (segment->verbatim)
        log_warning("%s; it is copied through.", err->message);
    return segment->verbatim;
}

static bool check_readable(const Run *run, Error *err)
{
    return translator_check_input(run->task->translator, run->source.readability, err) ||
           fail_within(err, "%s", input_name(run->task));
}

static bool write_translation(void *context, int64_t index, const Translation *translation, Error *err)
{
    Run *run = context;
    const FileTranslation *task = run->task;
    const InputSegment *lines = &run->ring[index % scheduler_window(&run->scheduler)];
    if (run->source.readability.unreadable >= MOST_UNREADABLE && !check_readable(run, err))
        return false;
    const bool added = report_add(task->report, translation, lines->line_count, err);
    run->state.counts = task->report->counts;
    run->state.input_hash = lines->input_hash;
    if (task->misses)
        word_counts_add_all(task->misses, translation->hypotheses[0].misses);
    progress_update(&run->progress, lines->done);
    return added;
}

/* A failure costs nothing yet: the lines stay in memory for the next save, or for the output itself. Lines that
 * are mostly unreadable are not saved, or a run that resumed after them would accept them. */
static void save(Run *run)
{
    const double started = clock_seconds();
    if (run->state.counts.lines > run->saved_lines && check_readable(run, &(Error){0})) {
        AUTO(buffer_free) Buffer bytes = {0};
        Error err;
        const Report *report = run->task->report;
        resume_state_encode(&run->state, run->task->misses, report->options.review ? &report->review : NULL, &bytes);
        run->save_failed = !resumable_file_save(run->unfinished, buffer_span(&bytes), &err);
        if (run->save_failed)
            log_warning("%s; only the first %" PRId64 " lines are safe so far.", err.message, run->saved_lines);
        else
            run->saved_lines = run->state.counts.lines;
    }
    run->last_save = clock_seconds();
    run->slowest_save = MAX(run->slowest_save, run->last_save - started);
}

static bool is_save_due(const Run *run)
{
    const double every = run->task->save_every;
    return stop_take_save_request() || (every > 0 && clock_seconds() - run->last_save >= every) ||
           (!run->save_failed && run->unfinished->unsaved.size >= MOST_UNSAVED_BYTES);
}

/* The scheduler polls after reading, which matters: Ctrl-C also ends the program that feeds a pipe, and the end of
 * input that follows must not pass for the real one. */
static bool save_or_stop(void *context, Error *err)
{
    Run *run = context;
    run->slowest_step = MAX(run->slowest_step, run->scheduler.stats.seconds);
    if (run->unfinished && is_save_due(run))
        save(run);
    /* Time to end the step that has begun, to save, and to exit. */
    stop_set_margin(2 * (run->slowest_step + run->slowest_save) + 0.2);
    return !stop_cause() || fail(err, "interrupted");
}

static bool save_and_stop(Run *run, Error *err)
{
    if (!run->unfinished)
        return report_flush(run->task->report, err) &&
               fail_stopped(err, "after %" PRId64 " lines", run->state.counts.lines);
    if (run->unfinished->occupied)
        return fail_stopped(err, "with nothing saved; %s still holds the earlier run's lines", run->unfinished->folder);
    save(run);
    if (run->saved_lines == 0)
        return fail_stopped(err, "with nothing saved");
    return fail_stopped(err, "with %" PRId64 " %s saved in %s; the same command continues from there", run->saved_lines,
                        run->task->document ? "segments" : "lines", run->unfinished->folder);
}

static void start_progress(Run *run)
{
    const FileTranslation *task = run->task;
    const Document *document = task->document ? task->document->document : NULL;
    run->bytes_read = document ? document_bytes(document, task->state.counts.lines) : line_input_done(task->input);
    const double total =
        document ? document_bytes(document, document_unit_count(document)) : line_input_total(task->input);
    run->progress = progress_start("Translating", run->bytes_read, task->report->on_terminal ? 0 : total);
}

bool translate_file(const FileTranslation *task, Error *err)
{
    const SourceCallbacks callbacks = {task->document ? read_document_segment : read_segment, write_translation,
                                       skip_refused, save_or_stop};
    if (!task->document && !check_long_lines(task, err))
        return false;
    Run run = {task,
               task->report->unfinished,
               {task->translator},
               {&callbacks, &run, SEGMENTS_UNKNOWN, .in_order = true},
               .state = task->state,
               .saved_lines = task->state.counts.lines};
    run.source.readability.total = task->state.counts.predicted.tokens * CHARACTERS_PER_TOKEN;
    run.ring = mem_try_alloc(scheduler_window(&run.scheduler), sizeof *run.ring, "-batch_size", err);
    if (!run.ring)
        return false;
    if (task->input->paragraphs)
        paragraph_joiner_use_codec(&task->input->joiner, task->codec);
    start_progress(&run);

    /* A pipe has nothing to save, and its reader may never take what a clean stop would flush. */
    stop_set_polling(run.unfinished != NULL);
    log_info("Translating shard 0.");
    const double started = run.last_save = clock_seconds();
    const bool ok = scheduler_run(&run.scheduler, &run.source, err);
    progress_finish(&run.progress);
    report_flush_warnings(task->report);
    free(run.ring);
    if (!ok && stop_cause())
        return save_and_stop(&run, err);
    if (ok && check_readable(&run, err) && report_finish(task->report, clock_seconds() - started, err))
        return true;
    /* Once the cause is fixed, a long run can resume. A short one leaves nothing behind. */
    if (run.saved_lines > 0 && !task->report->finished) {
        save(&run);
        log_info("%" PRId64 " lines are saved in %s, and the same command continues from there.", run.saved_lines,
                 run.unfinished->folder);
    }
    return false;
}
