#include "cmd/outputs.h"

#include "cmd/options/arguments.h"
#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/span.h"
#include "core/io/file.h"
#include "models/formats/file_kind.h"
#include "models/formats/huggingface/hub.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

static bool is_output(PathUse use)
{
    return use >= WRITES_TEXT;
}

/* Read from the settings, because the command may have changed what was typed. */
static StringList paths_of(const Argument *argument)
{
    const char *const *value = argument->target;
    return option_is_list(argument->option) ? *(const StringList *)argument->target
                                            : (StringList){*value != NULL, value};
}

static bool is_in_folder(const char *path, const char *folder)
{
    DIR *entries = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        AUTO_FREE char *other = mem_format("%s/%s", folder, entry->d_name);
        found = path_same_file(path, other);
    }
    if (entries)
        closedir(entries);
    return found;
}

/* The files of an input folder are inputs too, except a model that `import` may have written there. */
static bool overwrites(const char *output, const char *input)
{
    output = strcmp(output, "-") == 0 ? "/dev/stdout" : output;
    AUTO_FREE char *cached = hub_is_address(input) ? hub_find_cached(input) : NULL;
    input = cached ? cached : strcmp(input, "-") == 0 ? "/dev/stdin" : input;
    return path_same_file(output, input) || (is_in_folder(output, input) && !(span_ends_with(span_of(output), ".pt") &&
                                                                              file_kind(output) == FILE_MODEL));
}

static bool overwrites_tree(const char *output, const ConfigNode *node)
{
    for (int i = 0; i < node->count; i++)
        if (overwrites_tree(output, &node->children[i]))
            return true;
    return node->text && path_same_file(output, node->text);
}

static bool collides(const Option *option, const char *path, const Argument *other)
{
    const PathUse use = other->option->path;
    if (use == NOT_A_PATH ||
        (option->may_replace && strcmp(option->may_replace, other->option->name) == 0 && !output_is_direct(path)))
        return false;
    if (other->tree)
        return use == READS && overwrites_tree(path, other->tree);
    const StringList paths = paths_of(other);
    /* Logs may share standard output with anything. */
    const bool may_share = strcmp(path, "-") == 0 && (option->path == APPENDS_LOG || use == APPENDS_LOG);
    for (int i = 0; i < paths.count; i++)
        if (use == READS ? overwrites(path, paths.items[i])
                         : is_output(use) && !may_share && outputs_collide(path, paths.items[i]))
            return true;
    return false;
}

static bool check_contents(const Option *option, const char *path, Error *err)
{
    const FileKind found = file_kind(path);
    const FileKind own = option->path == WRITES_MODEL         ? FILE_MODEL
                         : option->path == EXTENDS_DICTIONARY ? FILE_DATABASE
                                                              : FILE_OTHER;
    return found == FILE_OTHER || found == own ||
           fail_usage(err, "%s: is %s, which -%s would destroy; choose another name", path, file_kind_name(found),
                      option->name);
}

static bool matches_any(const char *path, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, path_name(path), 0) != 0)
        patterns++;
    return *patterns != NULL;
}

/* Whether the command may create `path` under the prefix or in the folder that `other` names. Checkpoints and shards
 * are recognised by name in any folder, because they also go to default prefixes and are copied to -sync. */
static bool is_created_under(const char *path, const Argument *other)
{
    static const char *const under_prefix[] = {
        "*_step_[0-9]*.pt",   "*.vocab.zst", "*.align.zst", "*.train*.[0-9]*.zst",
        "*.valid.[0-9]*.zst", "*.zst.old",   NULL};
    static const char *const in_folder[] = {"*config.json", "*vocab.json", "*.spm",     "spiece.model", "*.safetensors",
                                            "*.bpe",        "*.vocab",     "text.json", "model.pt",     NULL};
    const PathUse use = other->option->path;
    if ((use != WRITES_FILES && use != WRITES_FOLDER) || !paths_of(other).count)
        return false;
    AUTO_FREE char *file = path_resolve(path), *folder = path_resolve(paths_of(other).items[0]);
    return use == WRITES_FILES ? matches_any(file, under_prefix)
                               : path_is_within(file, folder) && matches_any(file, in_folder);
}

/* Files that do not exist yet have no contents to check. A link to one is followed here, as path_resolve cannot. */
static bool check_not_created(const Arguments *arguments, const Option *option, const char *path, Error *err)
{
    char target[PATH_MAX] = "";
    const bool dangles = !path_exists(path) && readlink(path, target, sizeof target - 1) > 0;
    AUTO_FREE char *folder = path_folder(path), *beside = mem_format("%s/%s", folder, target);
    const char *file = !dangles ? path : target[0] == '/' ? target : beside;
    for (const Argument *other = arguments->items; other < arguments->items + arguments->count; other++)
        if (is_created_under(file, other))
            return fail_usage(err, "%s: -%s has the name of a file that %s writes itself; choose another name", path,
                              option->name, arguments->command->name);
    return true;
}

/* A log is shared, so it is not locked. A dictionary's writers wait for each other, since each only adds rows. */
static bool lock(Argument *argument, const char *path, Error *err)
{
    const PathUse use = argument->option->path;
    if (use == APPENDS_LOG || path_lock_output(&argument->lock, path, 0, err))
        return true;
    if (use != EXTENDS_DICTIONARY)
        return false;
    log_info("Waiting for process %ld, which is writing %s.", argument->lock.other_process, path);
    return path_lock_output(&argument->lock, path, INFINITY, err);
}

static bool check_output(const Arguments *arguments, Argument *argument, Error *err)
{
    const Option *option = argument->option;
    const char *path = is_output(option->path) ? *(const char **)argument->target : NULL;
    if (!path)
        return true;
    for (const Argument *other = arguments->items; other < arguments->items + arguments->count; other++)
        if (other != argument && collides(option, path, other))
            return fail_usage(err, "-%s and -%s name the same file, %s", option->name, other->option->name,
                              strcmp(path, "-") == 0 ? "standard output" : path);
    if (option->path == WRITES_FOLDER)
        return path_make_folders(path, err) && lock(argument, path, err);
    if (output_is_direct(path))
        return option->path == APPENDS_LOG || path_check_writable(path, err);
    return check_contents(option, path, err) && check_not_created(arguments, option, path, err) &&
           (option->path == APPENDS_LOG ? path_check_not_read_only(path, err) : path_check_writable(path, err)) &&
           lock(argument, path, err);
}

bool outputs_check(const Arguments *arguments, Error *err)
{
    for (int i = 0; i < arguments->count; i++)
        if (!check_output(arguments, &arguments->items[i], err))
            return false;
    return true;
}

bool outputs_check_option(const Arguments *arguments, const char *name, Error *err)
{
    return check_output(arguments, arguments_find(arguments, span_of(name)), err);
}
