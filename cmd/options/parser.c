#include "cmd/options/parser.h"

#include "cmd/options/command_line.h"
#include "cmd/options/names.h"
#include "cmd/options/value.h"
#include "core/base/log.h"
#include "core/base/memory.h"

static bool set_from_node(Argument *argument, const ConfigNode *node, Error *err)
{
    bool repeats = node->kind == CONFIG_SCALAR && argument->count == 1 && strcmp(node->text, argument->words[0]) == 0;
    if (argument->given && !repeats)
        log_warning("%s: %s is another name of %.*s, so the value at %s is not used", node->place, node->key,
                    SPAN_ARGS(argument->spelling), argument->place);
    argument_begin(argument, span_of(node->key), node->place);
    if (node->kind == CONFIG_SCALAR) {
        argument_add_word(argument, span_of(node->text));
        return true;
    }
    if (node->kind == CONFIG_MAPPING && argument->option->field.type == OPT_TREE) {
        argument->tree = node;
        return true;
    }
    if (node->kind == CONFIG_MAPPING)
        return fail_usage(err, "%s: %s takes a value, not a mapping; check the indentation", node->place, node->key);
    if (!option_is_list(argument->option))
        return fail_usage(err, "%s: %s takes one value, not a list", node->place, node->key);
    for (int i = 0; i < node->count; i++) {
        const ConfigNode *item = &node->children[i];
        if (item->kind != CONFIG_SCALAR)
            return fail_usage(err, "%s: %s takes a list of plain values", item->place, node->key);
        argument_add_word(argument, span_of(item->text));
    }
    return true;
}

/* Whether a key that is not in the tables can be ignored. An unknown transform's settings can, because naming the
 * transform itself is an error. */
static bool has_no_effect(const Command *command, const Command *sibling, const ConfigNode *node)
{
    return (sibling && command_knows(sibling, node->key)) || is_transform_setting(command, span_of(node->key)) ||
           (node->kind == CONFIG_NULL && command_knows(command, node->key));
}

/* OpenNMT-py passes over unknown keys, so real configurations have misspelt ones. Those are let through only where the
 * right spelling would change nothing either. */
static bool warn_of_harmless_slip(const Arguments *arguments, const ConfigNode *node)
{
    const Option *meant = find_near_miss(arguments, span_of(node->key));
    if (!meant || meant->field.use != OPTION_NO_EFFECT)
        return false;
    log_warning("%s: unknown option %s; taking it for %s, which has no effect on results", node->place, node->key,
                meant->name);
    return true;
}

static bool read_config(Arguments *arguments, const Command *sibling, const char *path, Error *err)
{
    const ConfigNode *root = arguments->file = config_read_file(path, err);
    if (!root)
        return false;
    if (root->kind != CONFIG_MAPPING && root->kind != CONFIG_NULL)
        return fail_usage(err, "%s: expected lines of the form \"option: value\"", root->place);
    for (int i = 0; i < root->count; i++) {
        const ConfigNode *node = &root->children[i];
        Span name = span_of(node->key);
        Argument *argument = arguments_find(arguments, name);
        if (!argument) {
            if (has_no_effect(arguments->command, sibling, node) || warn_of_harmless_slip(arguments, node))
                continue;
            return fail_unknown_name(arguments, name, "", err) || fail_within(err, "%s", node->place);
        }
        if (argument->target == &arguments->common.config)
            return fail_usage(err, "%s: a configuration file cannot name another", node->place);
        bool on_command_line = argument->given && !argument->place;
        if (node->kind != CONFIG_NULL && !on_command_line && !set_from_node(argument, node, err))
            return false;
    }
    return true;
}

/* Parses the word as a YAML mapping only if it can be nothing else, so that a path stays as it was typed. */
static bool parse_tree(Argument *argument, Error *err)
{
    if (argument->option->field.type != OPT_TREE || argument->count == 0)
        return true;
    const char *text = argument->words[0];
    AUTO_FREE char *place = argument->place ? mem_strdup(argument->place) : mem_format("-%s", argument->option->name);
    bool is_yaml = (text[0] == '{' && strchr(text, ':')) || strchr(text, '\n');
    argument->tree = argument->own_tree = is_yaml ? config_read_text(text, place, err) : config_scalar(text, place);
    return argument->tree && (!is_yaml || argument->tree->kind == CONFIG_MAPPING ||
                              fail_usage(err, "%s: expected lines of the form \"name: value\"", argument->tree->place));
}

static bool fill_settings(Arguments *arguments, Error *err)
{
    bool use_v3_defaults = false;
    for (int i = 0; i < arguments->count; i++) {
        Argument *argument = &arguments->items[i];
        if (!parse_tree(argument, err))
            return false;
        use_v3_defaults |=
            argument->tree && argument->tree->kind == CONFIG_MAPPING && strcmp(argument->option->name, "data") == 0;
    }
    for (int i = 0; i < arguments->count; i++) {
        Argument *argument = &arguments->items[i];
        const Option *option = argument->option;
        const char *initial = use_v3_defaults && option->initial_v3 ? option->initial_v3 : option->initial;
        if (!argument_store(argument, initial, err))
            return argument->place ? fail_within(err, "%s", argument->place) : false;
    }
    return true;
}

static bool check_required(const Arguments *arguments, Error *err)
{
    if (arguments->command->replaces_required && option_given(arguments, arguments->command->replaces_required))
        return true;
    for (int i = 0; i < arguments->count; i++) {
        const Argument *argument = &arguments->items[i];
        bool empty = argument->count ? !argument->words[0][0] : !argument->tree;
        if (argument->option->required && empty)
            return fail_usage(err, "-%s is required: %s", argument->option->name, argument->option->help);
    }
    return true;
}

static bool read_arguments(Arguments *arguments, const Command *sibling, int count, char *const *words, Error *err)
{
    bool ok = command_line_read(arguments, count, words, err);
    arguments->common.help = option_given(arguments, "help");
    if (!ok || arguments->common.help)
        return ok;
    const Argument *config = arguments_find(arguments, span_of("config"));
    return (!config->given || !config->words[0][0] || read_config(arguments, sibling, config->words[0], err)) &&
           command_line_check_lists(arguments, err) && fill_settings(arguments, err) &&
           (arguments->common.save_config || check_required(arguments, err));
}

Arguments *arguments_parse(const Command *command, const Command *sibling, int count, char *const *words, Error *err)
{
    Arguments *arguments = arguments_create(command);
    if (read_arguments(arguments, sibling, count, words, err))
        return arguments;
    arguments_free(arguments);
    return NULL;
}
