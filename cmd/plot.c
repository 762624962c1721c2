/* `ferry plot`: draws training curves from logs or metrics files. */
#include "cmd/command.h"

#include "core/base/log.h"
#include "core/base/words.h"
#include "core/io/file.h"
#include "models/train/metrics/chart.h"

typedef struct Settings {
    StringList inputs, labels;
    const char *output, *title;
} Settings;

static const Option options[] = {
    {"input", FIELD(Settings, inputs), NULL, "a run's log or its -metrics_file; several runs are drawn together",
     .aliases = "log", .required = true, .adds_up = true, .path = READS},
    {"output", FIELD(Settings, output), "curves.svg", "where the picture goes, as SVG", .path = WRITES_TEXT},
    {"labels", FIELD(Settings, labels), NULL, "a name for each run; by default its file's", .adds_up = true},
    {"title", FIELD(Settings, title), NULL, "a heading for the picture"},
    {0},
};

static bool check_settings(const Settings *settings, Error *err)
{
    const int count = settings->inputs.count;
    if (count > MAX_CHART_RUNS)
        return fail_usage(err, "-input names %d files, but a picture holds at most %d runs", count, MAX_CHART_RUNS);
    if (settings->labels.count && settings->labels.count != count)
        return fail_usage(err, "-labels needs one name for each file of -input, which names %d", count);
    if (!settings->output)
        return fail_usage(err, "-output is empty; give a file, or - for standard output");
    const char *extension = strrchr(settings->output, '.');
    if (extension && words_find(".png .jpg .jpeg .pdf", span_of(extension)) >= 0)
        return fail_usage(err, "-output %s: the picture is SVG, so end its name in .svg", settings->output);
    return true;
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    if (!check_settings(settings, err))
        return false;
    const StringList labels = settings->labels.count ? settings->labels : settings->inputs;
    ChartRun runs[MAX_CHART_RUNS] = {0};
    bool ok = true;
    for (int i = 0; ok && i < labels.count; i++) {
        runs[i].label = labels.items[i];
        ok = curves_read(&runs[i].curves, settings->inputs.items[i], err);
    }
    AUTO(buffer_free) Buffer svg = {0};
    if (ok)
        chart_draw(&svg, settings->title, runs, labels.count);
    ok = ok && file_write_whole(settings->output, buffer_span(&svg), err);
    if (ok && strcmp(settings->output, "-") != 0)
        log_info("Saved the curves to %s", settings->output);
    for (int i = 0; i < labels.count; i++)
        curves_free(&runs[i].curves);
    return ok;
}

const Command plot_command = {
    .name = "plot",
    .summary = "draw the curves of training runs",
    .groups = (const OptionGroup[]){{"Picture", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
