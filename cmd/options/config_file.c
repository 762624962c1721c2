#include "cmd/options/config_file.h"

#include "core/base/log.h"
#include "core/base/memory.h"
#include "core/base/words.h"
#include "core/io/file.h"
#include "data/text/lines.h"
#include "tokenizers/text.h"

#include <yaml.h>

/* The tree is built from libyaml's events. Its document loader leaves merge keys unresolved, and takes quadratic time
 * over nesting and anchors before any limit could be checked. */

/* Aliases can multiply a small file into a huge tree, so the tree has a limit of its own. */
enum { MAX_DEPTH = 32, MAX_FILE_BYTES = 4 << 20, MAX_TREE_BYTES = 4 << 20 };
/* Keys are found by linear search, and this bounds its total time. */
enum { MAX_COMPARISONS = 15000000 };

typedef struct Reader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *name;
    ConfigNode anchors; /* a mapping */
    size_t tree_bytes, comparisons;
    Error *err;
} Reader;

static void clear_node(ConfigNode *node)
{
    for (int i = 0; i < node->count; i++)
        clear_node(&node->children[i]);
    free(node->children);
    free(node->key);
    free(node->text);
    free(node->place);
    *node = (ConfigNode){0};
}

static void move_node(ConfigNode *to, ConfigNode *from)
{
    clear_node(to);
    *to = *from;
    *from = (ConfigNode){0};
}

void config_free(ConfigNode *root)
{
    if (root)
        clear_node(root);
    free(root);
}

static ConfigNode *find_child(const ConfigNode *mapping, const char *key)
{
    for (int i = 0; mapping->kind == CONFIG_MAPPING && i < mapping->count; i++)
        if (strcmp(mapping->children[i].key, key) == 0)
            return &mapping->children[i];
    return NULL;
}

const ConfigNode *config_find(const ConfigNode *mapping, const char *key)
{
    const ConfigNode *child = find_child(mapping, key);
    return child && child->kind != CONFIG_NULL ? child : NULL;
}

static ConfigNode *add_child(ConfigNode *parent)
{
    parent->children = mem_resize(parent->children, parent->count + 1, sizeof *parent->children);
    parent->children[parent->count] = (ConfigNode){0};
    return &parent->children[parent->count++];
}

/* Moves `value` into the mapping, in the place of any earlier value of its key. */
static void set_child(ConfigNode *mapping, ConfigNode *value)
{
    ConfigNode *earlier = find_child(mapping, value->key);
    move_node(earlier ? earlier : add_child(mapping), value);
}

static bool fail_here(const Reader *reader, const char *cause)
{
    return fail_usage(reader->err, "%s:%zu: %s", reader->name, reader->event.start_mark.line + 1, cause);
}

static bool count_search(Reader *reader, const ConfigNode *mapping)
{
    reader->comparisons += mapping->count;
    return reader->comparisons <= MAX_COMPARISONS || fail_here(reader, "too many keys for a configuration");
}

static bool count_node(Reader *reader, const ConfigNode *node, int depth)
{
    reader->tree_bytes += sizeof *node + strlen(node->place) + (node->text ? strlen(node->text) : 0);
    if (depth > MAX_DEPTH)
        return fail_here(reader, "nested too deeply for a configuration");
    return reader->tree_bytes <= MAX_TREE_BYTES || fail_here(reader, "too large for a configuration");
}

/* Copies everything except the key. */
static bool copy_node(Reader *reader, const ConfigNode *from, ConfigNode *to, int depth)
{
    to->kind = from->kind;
    to->text = from->text ? mem_strdup(from->text) : NULL;
    to->place = mem_strdup(from->place);
    if (!count_node(reader, to, depth))
        return false;
    for (int i = 0; i < from->count; i++) {
        const ConfigNode *original = &from->children[i];
        ConfigNode *child = add_child(to);
        if (original->key) {
            child->key = mem_strdup(original->key);
            reader->tree_bytes += strlen(child->key);
        }
        if (!copy_node(reader, original, child, depth + 1))
            return false;
    }
    return true;
}

/* libyaml's messages for the commonest mistakes do not point to the cause. */
static const char *hint_for(const char *problem)
{
    if (strstr(problem, "cannot start any token"))
        return "; indent with spaces, not tabs, and quote a value that starts with a symbol";
    if (strstr(problem, "mapping values are not allowed"))
        return "; check the indentation, and that a plain space follows each colon, on the line before too";
    return "";
}

static bool advance(Reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return fail_usage(reader->err, "%s: byte %zu: %s; YAML must be text in UTF-8", reader->name,
                          parser->problem_offset, problem);
    return fail_usage(reader->err, "%s:%zu: bad YAML: %s%s%s%s", reader->name, parser->problem_mark.line + 1, problem,
                      parser->context ? " " : "", parser->context ? parser->context : "", hint_for(problem));
}

/* "<<: *defaults" brings in the keys that the mapping does not set itself. */
static bool merge(Reader *reader, ConfigNode *mapping, ConfigNode *from)
{
    if (from->kind != CONFIG_MAPPING && from->kind != CONFIG_LIST)
        return fail_here(reader, "<< takes a mapping, or a list of them");
    for (int i = 0; i < from->count; i++) {
        ConfigNode *child = &from->children[i];
        if (from->kind == CONFIG_LIST ? !merge(reader, mapping, child) : !count_search(reader, mapping))
            return false;
        if (from->kind == CONFIG_MAPPING && !find_child(mapping, child->key))
            set_child(mapping, child);
    }
    return true;
}

static bool read_node(Reader *reader, ConfigNode *node, int depth);

static bool read_entry(Reader *reader, ConfigNode *mapping, ConfigNode *merged, int depth)
{
    if (reader->event.type != YAML_SCALAR_EVENT)
        return fail_here(reader, "a key must be a plain word");
    AUTO(clear_node) ConfigNode value = {.key = mem_strdup((const char *)reader->event.data.scalar.value)};
    size_t line = reader->event.start_mark.line + 1;
    reader->tree_bytes += strlen(value.key);
    if (!count_search(reader, mapping) || !advance(reader) || !read_node(reader, &value, depth))
        return false;
    if (strcmp(value.key, "<<") == 0)
        return merge(reader, merged, &value);
    free(value.place);
    value.place = mem_format("%s:%zu", reader->name, line);
    const ConfigNode *earlier = find_child(mapping, value.key);
    if (earlier && !(earlier->text && value.text && strcmp(earlier->text, value.text) == 0))
        log_warning("%s: %s is set again, so its value at %s is not used", value.place, value.key, earlier->place);
    set_child(mapping, &value);
    return true;
}

static bool read_mapping(Reader *reader, ConfigNode *mapping, int depth)
{
    AUTO(clear_node) ConfigNode merged = {.kind = CONFIG_MAPPING};
    mapping->kind = CONFIG_MAPPING;
    bool ok = advance(reader);
    while (ok && reader->event.type != YAML_MAPPING_END_EVENT)
        ok = read_entry(reader, mapping, &merged, depth + 1) && advance(reader);
    return ok && merge(reader, mapping, &merged);
}

static bool read_list(Reader *reader, ConfigNode *list, int depth)
{
    list->kind = CONFIG_LIST;
    bool ok = advance(reader);
    while (ok && reader->event.type != YAML_SEQUENCE_END_EVENT)
        ok = read_node(reader, add_child(list), depth + 1) && advance(reader);
    return ok;
}

static bool read_scalar(const Reader *reader, ConfigNode *node)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    if (strlen(text) != reader->event.data.scalar.length)
        return fail_here(reader, "a value holds a NUL character");
    if (reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (!*text || words_find("~ null Null NULL", span_of(text)) >= 0))
        return true;
    node->kind = CONFIG_SCALAR;
    node->text = mem_strdup(text);
    return true;
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return (const char *)event->data.alias.anchor;
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    default:
        return (const char *)event->data.mapping_start.anchor;
    }
}

/* Starts at the node's first event and ends at its last. After a failure the node only needs clearing. */
static bool read_node(Reader *reader, ConfigNode *node, int depth)
{
    yaml_event_type_t type = reader->event.type;
    const char *anchor = anchor_of(&reader->event);
    if (anchor && !count_search(reader, &reader->anchors))
        return false;
    if (type == YAML_ALIAS_EVENT) {
        REQUIRE(anchor);
        const ConfigNode *target = find_child(&reader->anchors, anchor);
        return target ? copy_node(reader, target, node, depth) : fail_here(reader, "an alias has no anchor before it");
    }

    AUTO(clear_node) ConfigNode anchored = {.key = anchor ? mem_strdup(anchor) : NULL};
    node->place = mem_format("%s:%zu", reader->name, reader->event.start_mark.line + 1);
    bool ok = (type != YAML_SCALAR_EVENT || read_scalar(reader, node)) && count_node(reader, node, depth) &&
              (type != YAML_SEQUENCE_START_EVENT || read_list(reader, node, depth)) &&
              (type != YAML_MAPPING_START_EVENT || read_mapping(reader, node, depth)) &&
              (!anchored.key || copy_node(reader, node, &anchored, depth));
    if (ok && anchored.key)
        set_child(&reader->anchors, &anchored);
    return ok;
}

/* A file with no document is null. Further documents must be empty, as after a closing "---". */
static bool read_stream(Reader *reader, ConfigNode *root)
{
    root->place = mem_strdup(reader->name);
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        AUTO(clear_node) ConfigNode document = {0};
        if (!advance(reader) || !read_node(reader, &document, 0))
            return false;
        if (root->kind == CONFIG_NULL)
            move_node(root, &document);
        else if (document.kind != CONFIG_NULL)
            return fail_usage(reader->err, "%s: a second YAML document; remove the --- before it", document.place);
    }
    return false;
}

ConfigNode *config_read_text(const char *text, const char *name, Error *err)
{
    /* libyaml takes quadratic time over %TAG directives, and no option needs one. */
    if (strstr(text, "\n%TAG")) {
        error_set(err, ERROR_USAGE, "%s: %%TAG directives are not supported; remove them", name);
        return NULL;
    }
    Reader reader = {.name = name, .anchors.kind = CONFIG_MAPPING, .err = err};
    if (!yaml_parser_initialize(&reader.parser)) {
        error_set(err, ERROR_FAILED, "out of memory");
        return NULL;
    }
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));

    ConfigNode *root = mem_alloc(1, sizeof *root);
    if (!read_stream(&reader, root)) {
        config_free(root);
        root = NULL;
    }
    clear_node(&reader.anchors);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return root;
}

/* Text copied from a web page is indented with no-break spaces. Tabs are kept, since their width is unknown. */
static void append_with_ascii_spaces(Buffer *plain, Span text)
{
    while (text.size) {
        const Span character = text_next_character_bytes(&text);
        const bool stays = character.data[0] == '\n' || character.data[0] == '\t' || text_strip(character).size;
        buffer_append(plain, stays ? character : span_of(" "));
    }
}

ConfigNode *config_read_file(const char *path, Error *err)
{
    AUTO(buffer_free) Buffer text = {0}, plain = {0};
    /* Not normalised, because a file's name must keep its bytes. */
    if (!path_check_readable(path, err) ||
        !lines_read_whole(path, &(ReadOptions){.raw = true}, MAX_FILE_BYTES, &text, err))
        return NULL;
    append_with_ascii_spaces(&plain, buffer_span(&text));
    return config_read_text(buffer_span(&plain).data, strcmp(path, "-") == 0 ? "standard input" : path, err);
}

ConfigNode *config_scalar(const char *text, const char *place)
{
    ConfigNode *node = mem_alloc(1, sizeof *node);
    *node = (ConfigNode){.kind = CONFIG_SCALAR, .text = mem_strdup(text), .place = mem_strdup(place)};
    return node;
}
