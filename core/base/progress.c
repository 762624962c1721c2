#include "core/base/progress.h"

#include "core/base/caller.h"
#include "core/base/clock.h"

static ProgressCallback *host_callback;
static void *host_context;

void progress_set_callback(ProgressCallback *callback, void *context)
{
    host_callback = callback;
    host_context = context;
}

Progress progress_start(const char *label, double done, double total)
{
    const double now = clock_seconds();
    return (Progress){.label = label, .first = done, .total = total, .started = now, .next_report = now + 0.5};
}

void progress_update(Progress *progress, double done)
{
    if (caller_current() && progress->total > 0)
        caller_current()->progress = done / progress->total;
    const double now = clock_seconds(), elapsed = now - progress->started;
    if (!host_callback || now < progress->next_report || done <= progress->first || done >= progress->total)
        return;
    const ProgressReport report = {progress->label, done / progress->total, elapsed,
                                   elapsed * (progress->total - done) / (done - progress->first)};
    progress->next_report = now + host_callback(host_context, &report);
    progress->reported = true;
}

void progress_finish(Progress *progress)
{
    if (progress->reported)
        progress_hide();
}

void progress_hide(void)
{
    if (host_callback)
        host_callback(host_context, NULL);
}
