#include "cmd/sagemaker/hyperparameters.h"

#include "cmd/options/arguments.h"
#include "cmd/options/names.h"
#include "core/base/memory.h"
#include "core/base/words.h"

const char *hyperparameter_text(const json_t *options, const char *name)
{
    return json_string_value(json_object_get(options, name));
}

bool hyperparameter_set(json_t *options, const char *name, const char *text, Error *err)
{
    return json_object_set_new(options, name, json_string(text)) == 0 || fail(err, "%s: the name is not UTF-8", text);
}

static json_t *from_yaml(const ConfigNode *node)
{
    if (node->kind == CONFIG_NULL)
        return json_null();
    if (node->kind == CONFIG_SCALAR)
        return json_string(node->text);
    json_t *whole = node->kind == CONFIG_LIST ? json_array() : json_object();
    for (const ConfigNode *child = node->children; child < node->children + node->count; child++)
        if (node->kind == CONFIG_LIST)
            json_array_append_new(whole, from_yaml(child));
        else
            json_object_set_new(whole, child->key, from_yaml(child));
    return whole;
}

/* Frees the tree, which may be NULL. */
static json_t *take_yaml(ConfigNode *tree)
{
    json_t *value = tree ? from_yaml(tree) : NULL;
    config_free(tree);
    return value;
}

/* To be freed. The SDK's framework estimators encode each value as JSON, which leaves a string in quotes. */
static char *plain_text(const json_t *value)
{
    if (!json_is_string(value)) {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        return text ? text : mem_strdup("");
    }
    json_auto_t *inner = json_loads(json_string_value(value), JSON_DECODE_ANY, NULL);
    return mem_strdup(json_string_value(json_is_string(inner) ? inner : value));
}

/* A list comes as Python prints it, or as it is typed on a command line. YAML reads Python's lists and dicts. */
static json_t *parse_value(const char *name, const char *text, Error *err)
{
    const Option *option = find_option(train_command.groups, name);
    if (!option)
        option = find_option(preprocess_command.groups, name);
    if (words_find("None null", span_of(text)) >= 0)
        return json_null();
    if (!option || !(option_is_list(option) || option->field.type == OPT_TREE))
        return json_string(text);
    if (text[0] == '[' || text[0] == '{') {
        AUTO_FREE char *place = mem_format("the hyperparameter %s", name);
        return take_yaml(config_read_text(text, place, err));
    }
    if (!option_is_list(option))
        return json_string(text);
    json_t *list = json_array();
    for (Span word; words_next(&text, &word);)
        json_array_append_new(list, json_stringn(word.data, word.size));
    return list;
}

static json_t *read_base(const json_t *config, Error *err)
{
    AUTO_FREE char *path = config ? plain_text(config) : NULL;
    json_auto_t *base = path && *path ? take_yaml(config_read_file(path, err)) : json_object();
    if (base && !json_is_object(base))
        error_set(err, ERROR_USAGE, "%s: expected lines of the form \"option: value\"", path);
    return json_is_object(base) ? json_incref(base) : NULL;
}

/* Those that the SDK and tuning jobs add for their own use. */
static bool is_sagemakers_own(const char *name)
{
    return name[0] == '_' || strncmp(name, "sagemaker_", strlen("sagemaker_")) == 0;
}

json_t *hyperparameters_read(json_t *hyperparameters, Error *err)
{
    json_auto_t *options = read_base(json_object_get(hyperparameters, "config"), err);
    if (!options)
        return NULL;
    const char *name;
    json_t *value;
    json_object_foreach(hyperparameters, name, value)
    {
        if (is_sagemakers_own(name) || strcmp(name, "config") == 0)
            continue;
        AUTO_FREE char *text = plain_text(value);
        json_t *parsed = parse_value(name, text, err);
        if (!parsed)
            return NULL;
        json_object_set_new(options, name, parsed);
    }
    void *next;
    json_object_foreach_safe(options, next, name, value) if (json_is_null(value)) json_object_del(options, name);
    return json_incref(options);
}

json_t *hyperparameters_take_preprocess(json_t *options)
{
    json_t *taken = json_object(), *value;
    const char *name;
    void *next;
    json_object_foreach_safe(options, next, name, value)
    {
        if (!find_option(preprocess_command.groups, name) || strcmp(name, "report_every") == 0)
            continue;
        json_object_set(taken, name, value);
        if (words_find("seed threads", span_of(name)) < 0)
            json_object_del(options, name);
    }
    return taken;
}

bool hyperparameters_refuse_preprocess(json_t *options, Error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach(options, name, value)
    {
        if (find_option(preprocess_command.groups, name) && !find_option(train_command.groups, name) &&
            !find_option(build_vocab_command.groups, name))
            return fail_usage(
                err, "the hyperparameter %s is for preprocess, but the job has a data set or a data block", name);
    }
    return true;
}
