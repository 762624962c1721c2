/* Progress of long work, and an estimate of the time left. Reports go to a callback that the host program sets. */
#pragma once

#include <stdbool.h>

typedef struct ProgressReport {
    const char *label;
    double fraction; /* done, between 0 and 1 */
    double seconds_elapsed, seconds_left;
} ProgressReport;

/* Returns the seconds until it wants the next report. A NULL report asks it to erase what it shows. */
typedef double ProgressCallback(void *context, const ProgressReport *report);
/* No other thread may be reporting progress meanwhile. */
void progress_set_callback(ProgressCallback *callback, void *context);

typedef struct Progress {
    const char *label;
    double first, total; /* in any one unit */
    double started, next_report;
    bool reported;
} Progress;

/* `done` is what an earlier run finished. With a total of 0, which means unknown, nothing is reported. */
Progress progress_start(const char *label, double done, double total);
/* Cheap enough to call for every line. Work that takes under half a second is not reported. */
void progress_update(Progress *progress, double done);
void progress_finish(Progress *progress);
/* Erases a progress bar until the next report. Call it before writing anything but the log to the terminal. */
void progress_hide(void);
