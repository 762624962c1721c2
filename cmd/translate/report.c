#include "cmd/translate/report.h"

#include "cmd/logging.h"
#include "core/base/escape.h"
#include "core/base/memory.h"
#include "core/base/progress.h"
#include "tokenizers/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
#include <utf8proc.h>

enum { NUMBERS_WIDTH = 80 };

bool report_open(Report *report, const char *path, const ReportOptions *options, bool resume, Error *err)
{
    *report = (Report){*options, path};
    if (output_is_direct(path))
        return true;
    report->unfinished = resumable_file_open(path, resume, err);
    return report->unfinished != NULL;
}

bool report_begin(Report *report, Counts done, int64_t lines_before, bool has_gold, Error *err)
{
    report->counts = report->resumed = done;
    report->lines_before = lines_before;
    report->has_gold = has_gold;
    bool results_on_stdout = strcmp(report->path, "-") == 0 || strcmp(report->path, "/dev/stdout") == 0;
    report->on_terminal =
        ((results_on_stdout && !report->document) || report->options.verbose) && isatty(STDOUT_FILENO);
    if (!report->unfinished && !report->document) {
        report->results = output_open(report->path, err);
        if (!report->results)
            return false;
    }
    if (!report->options.verbose || results_on_stdout)
        return true;
    report->blocks = output_open("-", err);
    return report->blocks != NULL;
}

void report_close(Report *report)
{
    resumable_file_close(report->unfinished);
    output_abandon(report->results);
    output_abandon(report->blocks);
    buffer_free(&report->text);
    buffer_free(&report->looped.numbers);
    buffer_free(&report->capped.numbers);
    buffer_free(&report->copied.numbers);
    review_list_free(&report->review);
}

static bool python_prints(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS; /* then come separators and controls */
}

/* As Python's repr does it. */
static void append_quoted(Buffer *text, Span word)
{
    char quote = memchr(word.data, '\'', word.size) && !memchr(word.data, '"', word.size) ? '"' : '\'';
    buffer_append_byte(text, quote);
    for (Cursor rest = {word}; rest.rest.size > 0;) {
        int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)rest.rest.data, (ssize_t)rest.rest.size, &character);
        Span bytes = cursor_take(&rest, size > 0 ? size : 1);
        if (size <= 0)
            buffer_printf(text, "\\x%02x", (uint8_t)bytes.data[0]);
        else if (character == quote || character == '\\')
            buffer_printf(text, "\\%c", character);
        else if (python_prints(character))
            buffer_append(text, bytes);
        else
            buffer_printf(text, character < 0x100 ? "\\x%02x" : character < 0x10000 ? "\\u%04x" : "\\U%08x", character);
    }
    buffer_append_byte(text, quote);
}

/* As Python prints a list of strings. */
static void append_words(Buffer *text, Span line)
{
    buffer_append_byte(text, '[');
    Span word;
    for (int index = 0; text_next_word(&line, &word); index++) {
        buffer_append(text, span_of(index > 0 ? ", " : ""));
        append_quoted(text, word);
    }
    buffer_append(text, span_of("]\n"));
}

static void append_scored(Buffer *text, const char *name, int64_t number, const Hypothesis *hypothesis)
{
    buffer_printf(text, "%s %" PRId64 ": ", name, number);
    buffer_append(text, hypothesis->text);
    buffer_printf(text, "\n%s SCORE: %.4f\n", name, hypothesis->score);
}

static void format_block(Report *report, const Translation *translation, int64_t number)
{
    Buffer *text = &report->text;
    buffer_truncate(text, 0);
    buffer_printf(text, "\nSENT %" PRId64 ": ", number);
    append_words(text, encoded_words(translation->source));
    append_scored(text, "PRED", number, &translation->hypotheses[0]);
    if (report->options.alignments) {
        buffer_append(text, span_of("ALIGN: "));
        hypothesis_append_links(text, &translation->hypotheses[0]);
        buffer_append_byte(text, '\n');
    }
    if (report->has_gold)
        append_scored(text, "GOLD", number, &translation->gold);
    if (translation->count == 1)
        return;
    buffer_append(text, span_of("\nBEST HYP:\n"));
    for (int rank = 0; rank < translation->count; rank++) {
        buffer_printf(text, "[%.4f] ", translation->hypotheses[rank].score);
        append_words(text, translation->hypotheses[rank].text);
    }
}

/* Prints the text at hand with no prefix, and keeps it in the log file too. A translation may have copied any
 * character from its source, so the text is escaped. */
static bool print_verbose(Report *report, Error *err)
{
    const size_t capacity = report->text.size * ESCAPE_GROWTH + 1;
    AUTO_FREE char *text = mem_alloc(capacity, 1);
    const size_t size = escape_text(text, capacity, report->text.data, report->text.size, "\t\n");
    if (report->blocks && !output_write(report->blocks, (Span){text, size}, err))
        return false;
    if (!report->blocks) {
        progress_hide();
        fwrite(text, 1, size, stderr);
    }
    text[size - 1] = '\0';
    log_to_file_only(LOG_INFO, text);
    return !report->blocks || output_flush(report->blocks, err);
}

static void format_results(Report *report, const Translation *translation)
{
    buffer_truncate(&report->text, 0);
    for (int rank = 0; rank < translation->count; rank++) {
        buffer_append(&report->text, translation->hypotheses[rank].text);
        if (report->options.alignments) {
            buffer_append(&report->text, span_of(" ||| "));
            hypothesis_append_links(&report->text, &translation->hypotheses[rank]);
        }
        if (report->options.with_score)
            buffer_printf(&report->text, "\t%.6f", translation->hypotheses[rank].score);
        buffer_append_byte(&report->text, '\n');
    }
}

static void log_flagged(const Report *report, FlaggedLines *lines, const char *reason)
{
    if (lines->numbers.size > 0 && report->document)
        log_warning("%s %s.", reason, lines->numbers.data);
    else if (lines->numbers.size > 0)
        log_warning("%s line%s %s.", reason, strchr(lines->numbers.data, ',') ? "s" : "", lines->numbers.data);
    buffer_truncate(&lines->numbers, 0);
}

void report_flush_warnings(Report *report)
{
    log_flagged(report, &report->looped, "A loop was cut from the translation of");
    log_flagged(report, &report->capped, "The length limit ended the translation of");
    log_flagged(report, &report->copied, "Text that the model cannot read was copied from");
}

static void flag_line(Report *report, FlaggedLines *lines, int64_t number)
{
    buffer_append(&lines->numbers, span_of(!lines->numbers.size ? "" : report->document ? "; " : ", "));
    if (report->document)
        document_describe_place(report->document->document, (int32_t)number - 1, &lines->numbers);
    else
        buffer_printf(&lines->numbers, "%" PRId64, number);
    if (lines->count++ == 0 || lines->numbers.size >= NUMBERS_WIDTH)
        report_flush_warnings(report);
}

bool report_add(Report *report, const Translation *translation, int line_count, Error *err)
{
    const int64_t number = report->lines_before + report->counts.lines + 1;
    report->counts.lines += line_count;
    if (translation->looped)
        flag_line(report, &report->looped, number);
    if (translation->capped)
        flag_line(report, &report->capped, number);
    if (translation->copied)
        flag_line(report, &report->copied, number);
    if (report->options.review)
        review_list_add(&report->review, translation, number);
    if (translation->source->count > 0) {
        report->counts.predicted.score += translation->hypotheses[0].log_prob;
        report->counts.predicted.tokens += translation->hypotheses[0].length;
        report->counts.gold.score += translation->gold.score;
        report->counts.gold.tokens += translation->gold.length + 1; /* OpenNMT-py counts </s> here only */
    }
    format_results(report, translation);
    if (report->document)
        document_file_add(report->document, number - 1, translation, report->unfinished);
    else if (report->unfinished)
        buffer_append(&report->unfinished->unsaved, buffer_span(&report->text));
    else if (!output_write(report->results, buffer_span(&report->text), err) ||
             (report->on_terminal && !report_flush(report, err)))
        return false;
    if (!report->options.verbose)
        return true;
    format_block(report, translation, number);
    return print_verbose(report, err);
}

bool report_flush(Report *report, Error *err)
{
    report_flush_warnings(report);
    return !report->results || output_flush(report->results, err);
}

static bool print_sum(Report *report, const char *name, ScoreSum sum, Error *err)
{
    Buffer *text = &report->text;
    buffer_truncate(text, 0);
    if (sum.tokens > 0) {
        double average = sum.score / (double)sum.tokens;
        buffer_printf(text, "%s AVG SCORE: %.4f, %s PPL: %.4f", name, average, name, exp(-average));
    } else {
        buffer_printf(text, "%s No words predicted", name);
    }
    if (!report->options.verbose) {
        log_info("%s", text->data);
        return true;
    }
    buffer_append_byte(text, '\n');
    return print_verbose(report, err);
}

static const Document *document_of(const Report *report)
{
    return report->document ? report->document->document : NULL;
}

void report_log_review(const Report *report)
{
    if (report->options.review)
        review_list_log(&report->review, report->options.review, document_of(report));
}

bool report_finish(Report *report, double seconds, Error *err)
{
    /* First, because committing the results removes the saved state, which has the list. */
    if (report->options.review && !review_list_write(&report->review, report->options.review, document_of(report), err))
        return false;
    OutputFile *results = report->results;
    report->results = NULL;
    report->finished = report->document ? document_file_commit(report->document, report->path, report->unfinished, err)
                       : results        ? output_commit(results, err)
                                        : resumable_file_commit(report->unfinished, err);
    if (!report->finished || !print_sum(report, "PRED", report->counts.predicted, err) ||
        (report->has_gold && !print_sum(report, "GOLD", report->counts.gold, err)))
        return false;
    if (report->options.report_time) {
        const double lines = (double)(report->counts.lines - report->resumed.lines);
        const double tokens = (double)(report->counts.predicted.tokens - report->resumed.predicted.tokens);
        log_info("Total translation time (s): %f", seconds);
        log_info("Average translation time (s): %f", lines > 0 ? seconds / lines : 0);
        log_info("Tokens per second: %f", seconds > 0 ? tokens / seconds : 0);
    }
    return true;
}
