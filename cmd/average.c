/* `ferry average`: checkpoint averaging. */
#include "cmd/command.h"

#include "core/base/log.h"
#include "models/formats/average.h"
#include "models/train/checkpoints/inspect.h"

typedef struct Settings {
    StringList models;
    const char *output;
} Settings;

static const Option options[] = {
    {"models", FIELD(Settings, models), NULL, "the checkpoints, all of one architecture and vocabulary", .aliases = "m",
     .required = true, .path = READS},
    {"output", FIELD(Settings, output), NULL, "where the mean goes", .aliases = "o", .required = true,
     .path = WRITES_MODEL},
    {"fp32", NO_EFFECT(OPT_FLAG), NULL, "the mean is always float32", .aliases = "f"},
    {0},
};

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    for (int i = 0; i < settings->models.count; i++)
        if (!inspect_check_name(settings->models.items[i], err))
            return false;
    if (!checkpoint_average(settings->models.items, settings->models.count, settings->output, err))
        return false;
    log_info("Saved the mean of %d checkpoint%s to %s", settings->models.count, settings->models.count == 1 ? "" : "s",
             settings->output);
    return true;
}

const Command average_command = {
    .name = "average",
    .onmt_name = "onmt_average_models",
    .summary = "average the weights of several checkpoints",
    .groups = (const OptionGroup[]){{"Files", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
