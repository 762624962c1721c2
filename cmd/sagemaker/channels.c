#include "cmd/sagemaker/channels.h"

#include "cmd/sagemaker/hyperparameters.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "data/dataset/manifest.h"

#include <glob.h>

static const char *const language_options[SIDE_COUNT] = {"src_lang", "tgt_lang"};

static bool is_separator(char c)
{
    return c == '.' || c == '-' || c == '_';
}

/* As in train.src, train.en.gz and src-train.txt. A language cannot come first, for the sake of de-en.en. */
static bool has_tag(const char *path, const char *tag, bool may_come_first)
{
    Span name = span_of(path_name(path));
    if (may_come_first && span_starts_with(name, tag) && is_separator(name.data[strlen(tag)]))
        return true;
    if (!span_drop_suffix(&name, ".gz"))
        span_drop_suffix(&name, ".zst");
    span_drop_suffix(&name, ".txt");
    return span_drop_suffix(&name, tag) && (name.size == 0 || is_separator(name.data[name.size - 1]));
}

/* The first of the two names that is a channel, or NULL. */
static const char *find_channel(const char *name, const char *alias)
{
    return path_exists(name) ? name : path_exists(alias) ? alias : NULL;
}

/* A folder's name gets a slash, so it never passes for a file. */
static glob_t list_files(const char *channel, const char *suffix)
{
    AUTO_FREE char *pattern = mem_format("%s/*%s", channel, suffix);
    glob_t files = {0};
    glob(pattern, GLOB_MARK, NULL, &files);
    return files;
}

/* `role` is "train" or "valid". */
static bool find_side(json_t *options, const char *channel, const char *role, Side side, Error *err)
{
    const char *language = hyperparameter_text(options, language_options[side]), *found = NULL;
    const char *tag = language ? language : side_option(side);
    AUTO_FREE char *option = mem_format("%s_%s", role, side_option(side));
    AUTO(globfree) glob_t files = list_files(channel, "");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i];
        if (!has_tag(path, tag, !language))
            continue;
        if (found)
            return fail_usage(err,
                              "both %s and %s could be %s; name the files in the hyperparameters %s_src and %s_tgt",
                              found, path, option, role, role);
        found = path;
    }
    if (!found)
        return fail_usage(err,
                          "no file in the channel %s ends in .%s; set the hyperparameters src_lang and tgt_lang to the "
                          "files' endings, or %s_src and %s_tgt to %s/FILE",
                          channel, tag, role, role, channel);
    return hyperparameter_set(options, option, found, err);
}

static bool find_text(json_t *options, const char *channel, const char *role, Error *err)
{
    return find_side(options, channel, role, SOURCE, err) && find_side(options, channel, role, TARGET, err);
}

static bool find_training_data(json_t *options, Error *err)
{
    const char *channel = find_channel("train", "training");
    if (!channel)
        return fail_usage(err, "the job has no channel named train; add one, or name the files in the hyperparameters "
                               "train_src and train_tgt, as CHANNEL/FILE");
    AUTO(globfree) glob_t sets = list_files(channel, MANIFEST_SUFFIX);
    if (sets.gl_pathc == 0)
        return find_text(options, channel, "train", err);
    if (sets.gl_pathc > 1)
        return fail_usage(err, "both %s and %s are data sets; give one's prefix in the hyperparameter data",
                          sets.gl_pathv[0], sets.gl_pathv[1]);
    char *prefix = sets.gl_pathv[0];
    prefix[strlen(prefix) - strlen(MANIFEST_SUFFIX)] = '\0';
    return hyperparameter_set(options, "data", prefix, err);
}

static bool names_data(const json_t *options, const char *source, const char *target)
{
    return json_object_get(options, "data") || json_object_get(options, source) || json_object_get(options, target);
}

bool channels_find_data(json_t *options, Error *err)
{
    bool ok = names_data(options, "train_src", "train_tgt") || find_training_data(options, err);
    const char *validation = find_channel("validation", "valid");
    if (ok && validation && !names_data(options, "valid_src", "valid_tgt"))
        ok = find_text(options, validation, "valid", err);
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        json_object_del(options, language_options[side]);
    return ok;
}

void channels_warn_unused(json_t *channels, const json_t *options)
{
    AUTO_FREE char *text = json_dumps(options, 0);
    const char *name;
    json_t *channel;
    json_object_foreach(channels, name, channel)
    {
        AUTO_FREE char *folder = mem_format("%s/", name);
        if (text && !strstr(text, folder))
            log_warning("The channel %s is not used: no hyperparameter names a file in it.", name);
    }
}
