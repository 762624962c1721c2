#include "cmd/command.h"

#include "core/log.h"
#include "models/checkpoint/average.h"

typedef struct Settings {
    const char *model, *output;
} Settings;

static const Option options[] = {
    {"model", FIELD(Settings, model), NULL, "the checkpoint", .aliases = "m", .required = true},
    {"output", FIELD(Settings, output), NULL, "where the model goes", .aliases = "o", .required = true},
    {"format", REFUSED(OPT_STRING), "pytorch",
     "ferry writes PyTorch's format only; for ctranslate2, give that file to ct2-opennmt-py-converter"},
    {"quantization", REFUSED(OPT_STRING), NULL, "ferry writes float32 weights only", .aliases = "q"},
    {0},
};

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    if (!checkpoint_average(&settings->model, 1, settings->output, err))
        return false;
    log_info("Saved the model, without its training state, to %s", settings->output);
    return true;
}

const Command release_command = {
    .name = "release",
    .onmt_name = "onmt_release_model",
    .summary = "write a model without its training state",
    .groups = (const OptionGroup[]){{"Files", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
