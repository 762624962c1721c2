/* What `translate` writes: the translations, and OpenNMT-py 1.2's -verbose blocks and closing lines. */
#pragma once

#include "cmd/translate/document.h"
#include "cmd/translate/review_list.h"
#include "core/io/file.h"
#include "core/io/resumable_file.h"
#include "models/translate/translator.h"

typedef struct ReportOptions {
    bool with_score, alignments, verbose, report_time;
    const char *review; /* NULL, or the path of that list */
} ReportOptions;

typedef struct ScoreSum {
    double score;
    int64_t tokens;
} ScoreSum;

typedef struct Counts {
    int64_t lines; /* of input */
    ScoreSum predicted, gold;
} Counts;

/* The numbers of the lines that get one kind of warning. The first is logged at once, and the rest in groups. */
typedef struct FlaggedLines {
    Buffer numbers;
    int64_t count;
} FlaggedLines;

typedef struct Report {
    ReportOptions options;
    const char *path;
    const DocumentFile *document; /* NULL, or it takes the results, and a line is one of its segments */
    bool has_gold, finished;
    bool on_terminal;          /* lines go to one, and show progress better than a bar would */
    ResumableFile *unfinished; /* for results that go to a file */
    OutputFile *results;       /* for those that do not */
    OutputFile *blocks;        /* stdout with -verbose, unless the results are there */
    Buffer text;
    int64_t lines_before; /* in the input, before the first that is counted */
    Counts counts, resumed;
    FlaggedLines looped, capped, copied;
    ReviewList review;
} Report;

/* Call report_close whatever the outcome. */
bool report_open(Report *report, const char *path, const ReportOptions *options, bool resume, Error *err);
/* `done` is what earlier runs saved. Only now is a pipe opened, which waits for its reader. */
bool report_begin(Report *report, Counts done, int64_t lines_before, bool has_gold, Error *err);
/* The translation stands for `line_count` lines of input. It is counted and kept for saving even if printing it fails.
 */
bool report_add(Report *report, const Translation *translation, int line_count, Error *err);
void report_flush_warnings(Report *report);
bool report_flush(Report *report, Error *err);
/* Gives the results their name, and sums up the work of `seconds`. */
bool report_finish(Report *report, double seconds, Error *err);
/* The last line of a run with -review. */
void report_log_review(const Report *report);
void report_close(Report *report);
