#include "cmd/command.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/formats/marian/description.h"
#include "models/formats/marian/marian.h"
#include "models/train/checkpoints/inspect.h"

#include <stdlib.h>

typedef struct Settings {
    const char *model, *output;
    bool overwrite;
} Settings;

static const Option options[] = {
    {"model", FIELD(Settings, model), NULL, "an imported checkpoint, or one fine-tuned from it", .aliases = "m",
     .required = true, .path = READS},
    {"output", FIELD(Settings, output), NULL, "the folder to write", .aliases = "o", .required = true,
     .path = WRITES_FOLDER},
    {"overwrite", FIELD(Settings, overwrite), NULL, "replace a model that is in the folder"},
    {0},
};

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    char *config = mem_format("%s/" MARIAN_CONFIG, settings->output);
    const bool taken = path_exists(config);
    free(config);
    if (taken && !settings->overwrite)
        return fail(err, "%s: already holds a model; give another -output, or -overwrite", settings->output);
    if (!inspect_check_name(settings->model, err) || !marian_export(settings->model, settings->output, err))
        return false;
    log_info("Exported %s to %s", settings->model, settings->output);
    return true;
}

const Command export_command = {
    .name = "export",
    .summary = "write an imported or fine-tuned model as a folder for transformers",
    .operand = "model",
    .groups = (const OptionGroup[]){{"Files", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
