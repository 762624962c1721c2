/* `ferry release`: removes the training state from a checkpoint, or quantises it to int8. */
#include "cmd/command.h"

#include "core/base/log.h"
#include "core/base/span.h"
#include "models/formats/average.h"
#include "models/formats/open.h"
#include "models/formats/release/release.h"
#include "models/train/checkpoints/inspect.h"

typedef enum Quantization { QUANTIZATION_NONE, QUANTIZATION_INT8 } Quantization;

typedef struct Settings {
    const char *model, *output;
    int quantization;
} Settings;

static const Option options[] = {
    {"model", FIELD(Settings, model), NULL, "a checkpoint, a transformers folder or hf:OWNER/MODEL", .aliases = "m",
     .required = true, .path = READS},
    {"output", FIELD(Settings, output), NULL, "where the model goes", .aliases = "o", .required = true,
     .path = WRITES_MODEL},
    {"format", REFUSED(OPT_STRING), "pytorch",
     "for ctranslate2, give the checkpoint to ct2-opennmt-py-converter; for speed, add -quantization int8"},
    {"quantization", FIELD(Settings, quantization), "none",
     "int8 writes a file for ferry alone, a quarter of the size, that translates faster on a CPU", .aliases = "q",
     .choices = "none int8", .refused_choices = "int16 float16 int8_float16"},
    {0},
};

static bool release_quantized(const Settings *settings, Error *err)
{
    AUTO_PTR(model_file_close) ModelFile *file = model_file_open_unquantized(settings->model, err);
    const bool ok = file && release_write(file, settings->output, err);
    if (ok)
        log_info("Saved the model, in int8, to %s", settings->output);
    return ok;
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    if (!inspect_check_name(settings->model, err))
        return false;
    if (settings->quantization == QUANTIZATION_INT8)
        return release_quantized(settings, err);
    if (!checkpoint_average(&settings->model, 1, settings->output, err))
        return false;
    log_info("Saved the model, without its training state, to %s", settings->output);
    if (span_ends_with(span_of(settings->output), ".ferry"))
        log_warning("%s is still a float32 checkpoint; add -quantization int8 for the small, fast kind",
                    settings->output);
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
