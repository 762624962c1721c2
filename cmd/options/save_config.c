#include "cmd/options/save_config.h"

#include "core/base/words.h"
#include "core/io/file.h"

#include <yaml.h>

/* The add_ functions return the new node's id, or 0 on failure, as libyaml's do. */

static int add_scalar(yaml_document_t *document, const char *text)
{
    bool reads_as_null = !*text || words_find("~ null Null NULL", span_of(text)) >= 0;
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    reads_as_null ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

static bool append_item(yaml_document_t *document, int list, int item)
{
    return item && yaml_document_append_sequence_item(document, list, item);
}

static bool append_pair(yaml_document_t *document, int mapping, const char *key, int value)
{
    int name = value ? add_scalar(document, key) : 0;
    return name && yaml_document_append_mapping_pair(document, mapping, name, value);
}

static int add_tree(yaml_document_t *document, const ConfigNode *node)
{
    if (node->kind == CONFIG_NULL)
        return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)"null", -1, YAML_PLAIN_SCALAR_STYLE);
    if (node->kind == CONFIG_SCALAR)
        return add_scalar(document, node->text);
    int id = node->kind == CONFIG_LIST ? yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE)
                                       : yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    for (int i = 0; id && i < node->count; i++) {
        const ConfigNode *child = &node->children[i];
        int value = add_tree(document, child);
        if (!(child->key ? append_pair(document, id, child->key, value) : append_item(document, id, value)))
            return 0;
    }
    return id;
}

static int add_value(yaml_document_t *document, const Argument *argument)
{
    if (argument->tree)
        return add_tree(document, argument->tree);
    if (!option_is_list(argument->option))
        return add_scalar(document, argument->words[0]);
    int list = yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE);
    for (int i = 0; list && i < argument->count; i++)
        if (!append_item(document, list, add_scalar(document, argument->words[i])))
            return 0;
    return list;
}

static bool add_arguments(yaml_document_t *document, const Arguments *arguments, Error *err)
{
    int root = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    for (int i = 0; root && i < arguments->count; i++) {
        const Argument *argument = &arguments->items[i];
        const char *name = argument->option->name;
        if (argument->given && words_find("config save_config", span_of(name)) < 0 &&
            !append_pair(document, root, name, add_value(document, argument)))
            return fail(err, "the value of -%s is not UTF-8, so YAML cannot hold it", name);
    }
    return root || fail(err, "out of memory");
}

static int collect_output(void *buffer, unsigned char *bytes, size_t size)
{
    buffer_append(buffer, (Span){(const char *)bytes, size});
    return 1;
}

bool arguments_save(const Arguments *arguments, const char *path, Error *err)
{
    AUTO(yaml_document_delete) yaml_document_t document = {0};
    AUTO(yaml_emitter_delete) yaml_emitter_t emitter = {0};
    if (!yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) || !yaml_emitter_initialize(&emitter))
        return fail(err, "out of memory");
    if (!add_arguments(&document, arguments, err))
        return false;
    AUTO(buffer_free) Buffer text = {0};
    yaml_emitter_set_output(&emitter, collect_output, &text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    /* Dumping frees the document's nodes and zeroes it. */
    if (!yaml_emitter_dump(&emitter, &document) || !yaml_emitter_flush(&emitter))
        return fail(err, "cannot write YAML: %s", emitter.problem ? emitter.problem : "out of memory");
    return file_write_whole(path, buffer_span(&text), err);
}
