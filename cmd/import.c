/* `ferry import`: converts a Hugging Face model to a checkpoint. */
#include "cmd/command.h"

#include "cmd/options/value.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/io/file.h"
#include "models/formats/checkpoint/checkpoint.h"
#include "models/formats/huggingface/hub.h"
#include "models/formats/huggingface/huggingface.h"

typedef struct Settings {
    const char *model, *output, *revision;
    bool overwrite;
} Settings;

static const Option options[] = {
    {"model", FIELD(Settings, model), NULL, "a name on Hugging Face, such as Helsinki-NLP/opus-mt-en-de, or a folder",
     .aliases = "m", .required = true, .path = READS},
    {"output", FIELD(Settings, output), NULL, "the checkpoint to write; by default the model's own name and .pt",
     .aliases = "o", .path = WRITES_MODEL},
    {"revision", FIELD(Settings, revision), "main", "the branch, tag or commit to download"},
    {"overwrite", FIELD(Settings, overwrite), NULL, "import even if -output exists, and replace it"},
    {0},
};

/* Where the model is: a name on the hub with its revision, or else nothing, for a folder. */
static bool find_on_hub(const Settings *settings, const Arguments *arguments, HubAddress *address, Error *err)
{
    const char *model = settings->model;
    if (path_is_folder(model))
        return !option_given(arguments, "revision") ||
               fail_usage(err, "%s: is a folder, so -revision does not apply", model);
    if (path_exists(model))
        return fail_usage(err, "%s: is a file; give the folder that holds config.json", model);
    if (hub_is_name(model))
        address->name = mem_strdup(model);
    else if (!hub_is_address(model))
        return fail_usage(err, "%s: is no folder, nor a name such as Helsinki-NLP/opus-mt-en-de", model);
    else if (!hub_address_parse(model, address, err))
        return false;
    if (address->revision)
        return !option_given(arguments, "revision") ||
               fail_usage(err, "%s: has a revision, so leave out -revision", model);
    address->revision = mem_strdup(settings->revision ? settings->revision : "main");
    return true;
}

static bool name_outputs(void *context, const Arguments *arguments, Error *err)
{
    const Settings *settings = context;
    AUTO(hub_address_free) HubAddress address = {0};
    if (!find_on_hub(settings, arguments, &address, err))
        return false;
    if (option_given(arguments, "output"))
        return settings->output || fail_usage(err, "-output is empty; give a file");
    AUTO_FREE char *whole = address.name ? mem_strdup(address.name) : path_resolve(settings->model);
    AUTO_FREE char *output = mem_format("%s.pt", path_name(whole));
    arguments_change_default(arguments, "output", output);
    return true;
}

/* An earlier import of the same model is kept, unless it has since been damaged. */
static bool check_output(const char *output, uint64_t id, bool *done, Error *err)
{
    if (!path_has_content(output) || output_is_direct(output))
        return true;
    AUTO_PTR(model_file_close) ModelFile *checkpoint = checkpoint_open(output, &(Error){0});
    const bool same = checkpoint && checkpoint->header.import_id == id;
    *done = same && checkpoint_verify(checkpoint, err);
    if (same && !*done)
        log_warning("%s. Importing it again.", err->message);
    return same ||
           fail(err, "%s: exists, and is not this model as it was imported; give another -output, or -overwrite",
                output);
}

static void mention_tags(const char *output)
{
    if (output_is_direct(output))
        return;
    AUTO_PTR(model_file_close) ModelFile *checkpoint = checkpoint_open(output, &(Error){0});
    AUTO(buffer_free) Buffer tags = {0};
    if (checkpoint)
        vocab_list_tags(codec_vocab(checkpoint->header.codec, SOURCE), &tags);
    if (tags.size)
        log_info("Begin each line with the tag of the language to translate into:%s", tags.data);
}

static bool run(void *context, const Arguments *arguments, Error *err)
{
    const Settings *settings = context;
    const char *output = settings->output;
    AUTO(hub_address_free) HubAddress address = {0};
    if (!find_on_hub(settings, arguments, &address, err))
        return false;
    const bool is_folder = !address.name;
    /* A name is known without the network, so that a notebook can be run again at no cost. */
    uint64_t id = is_folder ? 0 : span_hash(span_of(address.revision), span_hash(span_of(address.name), 0)) | 1;
    bool done = false;
    if ((is_folder && !huggingface_identify(settings->model, &id, err)) ||
        (!settings->overwrite && !check_output(output, id, &done, err)))
        return false;
    if (done) {
        log_info("%s is already imported as %s; it stays as it is.", settings->model, output);
        return true;
    }
    AUTO_FREE char *folder = is_folder ? mem_strdup(settings->model) : hub_fetch(address.name, address.revision, err);
    if (!folder || !huggingface_import(folder, id, output, err))
        return false;
    log_info("Imported %s as %s", settings->model, output);
    mention_tags(output);
    return true;
}

const Command import_command = {
    .name = "import",
    .summary = "make one checkpoint file of a published model",
    .operand = "model",
    .groups = (const OptionGroup[]){{"Files", options}, {0}},
    .settings_size = sizeof(Settings),
    .run = run,
    .name_outputs = name_outputs,
};
