/* `ferry export`: writes a published or fine-tuned model back as a Hugging Face folder, and any other for
 * CTranslate2. */
#include "cmd/command.h"

#include "core/base/log.h"
#include "models/formats/ctranslate2/ctranslate2.h"
#include "models/formats/huggingface/huggingface.h"
#include "models/formats/open.h"
#include "models/train/checkpoints/inspect.h"
#include "models/translate/languages.h"

typedef struct Settings {
    const char *model, *output;
    bool overwrite;
} Settings;

static const Option options[] = {
    {"model", FIELD(Settings, model), NULL, "a checkpoint, a transformers folder or hf:OWNER/MODEL", .aliases = "m",
     .required = true, .path = READS},
    {"output", FIELD(Settings, output), NULL, "the folder to write", .aliases = "o", .required = true,
     .path = WRITES_FOLDER},
    {"overwrite", FIELD(Settings, overwrite), NULL, "replace a model that is in the folder"},
    {0},
};

static bool export_published(ModelFile *file, const Settings *settings, Error *err)
{
    if (path_is_ctranslate2_export(settings->output))
        return fail(err, "%s: holds a model for CTranslate2; give another -output", settings->output);
    if (path_is_huggingface(settings->output) && !settings->overwrite)
        return fail(err, "%s: already holds a model; give another -output, or -overwrite", settings->output);
    return huggingface_export(file, settings->output, err);
}

static bool export_trained(ModelFile *file, const Settings *settings, Error *err)
{
    if (path_is_huggingface(settings->output))
        return fail(err, "%s: holds another kind of model, with a config.json; give another -output", settings->output);
    /* Each side gets what `translate` puts before a sentence when it is given no languages. */
    const Codec *codec = file->header.codec;
    AUTO(languages_free) Languages languages = languages_of(codec);
    PromptPair prompts;
    if (!languages_choose(&languages, (LanguagePair){0}, &prompts, err))
        return false;
    AUTO(buffer_free) Buffer source = {0};
    if (prompts.side[SOURCE])
        languages_cut_prompt(&languages, prompts.side[SOURCE], &source);
    const Span prefixes[] = {
        prompts.side[SOURCE] ? buffer_span(&source) : codec_rules(codec, SOURCE).prefix,
        prompts.side[TARGET] ? span_of(prompts.side[TARGET]->text) : codec_rules(codec, TARGET).prefix,
    };
    return ctranslate2_export(file, prefixes, settings->output, settings->overwrite, err);
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    (void)arguments;
    const Settings *settings = context;
    if (!inspect_check_name(settings->model, err))
        return false;
    AUTO_PTR(model_file_close) ModelFile *file = model_file_open_unquantized(settings->model, err);
    if (!file || !(file->header.pretrained ? export_published : export_trained)(file, settings, err))
        return false;
    log_info("Exported %s to %s", settings->model, settings->output);
    return true;
}

const Command export_command = {
    .name = "export",
    .summary = "write a published or fine-tuned model for transformers, or your own for CTranslate2",
    .operand = "model",
    .groups = (const OptionGroup[]){{"Files", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
};
