/* Progress and time left: a bar on a terminal, and a plain log line now and then in a pipe or a notebook. */
#pragma once

#include <stdbool.h>

typedef struct Progress {
    const char *label;
    double first, total; /* in any one unit */
    double started, next_report;
    bool on_terminal;
} Progress;

/* `done` is what an earlier run finished. With a total of 0, which means unknown, nothing is shown. */
Progress progress_start(const char *label, double done, double total);
/* Cheap enough to call for every line. Short work prints nothing. */
void progress_update(Progress *progress, double done);
void progress_finish(Progress *progress);
