/* Connects the input and the report of `translate` to the scheduler. It saves the finished lines as it goes, and on a
 * stop request. */
#pragma once

#include "cmd/translate/input.h"
#include "cmd/translate/resume.h"

typedef struct FileTranslation {
    Translator *translator;
    const Codec *codec;
    bool force_target;
    double save_every;            /* seconds; 0 for no periodic saves */
    LineInput *input;             /* at the first line that `state` does not count */
    const DocumentFile *document; /* NULL, or its segments take the place of the input's lines */
    Report *report;
    WordCounts *misses; /* NULL, or those of the lines written */
    ResumeState state;
} FileTranslation;

/* Ends with report_finish. On a stop request it fails with the stop. */
bool translate_file(const FileTranslation *task, Error *err);
