/* `ferry metrics`: prints the patterns with which SageMaker reads `train`'s metrics. */
#include "cmd/command.h"

#include "core/io/file.h"
#include "models/train/metrics/formats.h"

typedef struct Settings {
    const char *output;
} Settings;

static const Option options[] = {
    {"output", FIELD(Settings, output), "-", "where the list goes, which reads as JSON and as Python",
     .path = WRITES_TEXT},
    {0},
};

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    if (!settings->output)
        return fail_usage(err, "-output is empty; give a file, or - for standard output");
    AUTO(buffer_free) Buffer text = {0};
    format_sagemaker_definitions(&text);
    return file_write_whole(settings->output, buffer_span(&text), err);
}

const Command metrics_command = {
    .name = "metrics",
    .summary = "print the metric_definitions for a SageMaker estimator",
    .groups = (const OptionGroup[]){{"Files", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
