/* What `translate` writes: the translations, and OpenNMT-py 1.2's -verbose blocks and closing lines. */
#pragma once

#include "data/file.h"
#include "models/search/translator.h"

typedef struct ReportOptions {
    bool with_score, verbose, report_time;
} ReportOptions;

typedef struct Total {
    double score;
    int64_t tokens;
} Total;

typedef struct Report {
    ReportOptions options;
    bool has_gold;
    bool on_terminal; /* lines go to one, and show progress better than a bar would */
    OutputFile *results;
    OutputFile *blocks; /* stdout with -verbose, unless the results are there */
    Buffer text;
    int64_t lines;
    Total predicted, gold;
} Report;

/* Call report_close whatever the outcome. */
bool report_open(Report *report, const char *path, const ReportOptions *options, bool has_gold, Error *err);
bool report_add(Report *report, const Translation *translation, Error *err);
bool report_flush(Report *report, Error *err);
/* Gives the results their name, and sums up the work of `seconds`. */
bool report_finish(Report *report, double seconds, Error *err);
void report_close(Report *report);
