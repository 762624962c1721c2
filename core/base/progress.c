#include "core/base/progress.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

/* Colab gives commands a terminal, but keeps every redrawn line. */
static bool can_draw(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 && !getenv("COLAB_RELEASE_TAG") &&
           !getenv("JPY_PARENT_PID");
}

static void format_duration(char *text, size_t size, double seconds)
{
    long whole = (long)MIN(seconds + 0.5, 1e9);
    if (whole >= 3600)
        snprintf(text, size, "%ldh%02ldm", whole / 3600, whole / 60 % 60);
    else
        snprintf(text, size, "%ldm%02lds", whole / 60, whole % 60);
}

Progress progress_start(const char *label, double done, double total)
{
    Progress progress = {.label = label, .first = done, .total = total, .on_terminal = can_draw()};
    progress.started = clock_seconds();
    progress.next_report = progress.started + (progress.on_terminal ? 0.5 : 15);
    return progress;
}

void progress_update(Progress *progress, double done)
{
    double now = clock_seconds(), elapsed = now - progress->started;
    if (now < progress->next_report || done <= progress->first || done >= progress->total)
        return;
    double share = done / progress->total;
    char left[48];
    format_duration(left, sizeof left, elapsed * (progress->total - done) / (done - progress->first));
    if (progress->on_terminal) {
        char bar[BAR_WIDTH + 1] = "", line[160];
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i < (int)(share * BAR_WIDTH) ? '#' : '.';
        snprintf(line, sizeof line, "%s [%s] %d%%, %s left", progress->label, bar, (int)(share * 100), left);
        log_set_status(line);
        progress->next_report = now + 0.2;
    } else {
        log_info("%s: %d%% done, %s left", progress->label, (int)(share * 100), left);
        progress->next_report = now + MIN(MAX(elapsed / 2, 30), 600);
    }
}

void progress_finish(Progress *progress)
{
    if (progress->on_terminal)
        log_set_status(NULL);
}
