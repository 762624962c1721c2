/* `ferry export`: writes a published or fine-tuned model back as a Hugging Face folder. */
#include "cmd/command.h"

#include "core/base/log.h"
#include "models/formats/huggingface/huggingface.h"
#include "models/formats/open.h"
#include "models/train/checkpoints/inspect.h"

typedef struct Settings {
    const char *model, *output;
    bool overwrite;
} Settings;

static const Option options[] = {
    {"model", FIELD(Settings, model), NULL, "a published model, or a checkpoint fine-tuned from one", .aliases = "m",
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
    if (path_is_huggingface(settings->output) && !settings->overwrite)
        return fail(err, "%s: already holds a model; give another -output, or -overwrite", settings->output);
    if (!inspect_check_name(settings->model, err))
        return false;
    AUTO_PTR(model_file_close) ModelFile *file = model_file_open_unquantized(settings->model, err);
    if (!file || !huggingface_export(file, settings->output, err))
        return false;
    log_info("Exported %s to %s", settings->model, settings->output);
    return true;
}

const Command export_command = {
    .name = "export",
    .summary = "write a published or fine-tuned model as a folder for transformers",
    .operand = "model",
    .groups = (const OptionGroup[]){{"Files", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
