/* The loop of `translate`: lines from a feed, through a translator, to a report. It saves as it goes, and on a stop. */
#pragma once

#include "cmd/translate/input.h"
#include "cmd/translate/resume.h"

typedef struct FileTranslation {
    Translator *translator;
    const TranslatorConfig *config;
    const Codec *codec;
    bool force_target, paragraphs;
    double save_every; /* seconds; 0 for no saves by the clock */
    LineInput *input;  /* at the line after the bookmark's last */
    Report *report;
    WordCounts *misses; /* NULL, or those of the lines written */
    ResumeState state;
} FileTranslation;

/* Ends with report_finish. On a stop request it fails with the stop. */
bool translate_file(const FileTranslation *task, Error *err);
