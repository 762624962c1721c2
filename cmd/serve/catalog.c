#include "cmd/serve/catalog.h"

#include "cmd/options/groups/onmt_tokenize.h"
#include "cmd/options/parser.h"
#include "cmd/options/value.h"
#include "cmd/serve/argv.h"
#include "cmd/serve/reply.h"
#include "core/base/log.h"
#include "core/base/words.h"
#include "core/io/file.h"
#include "data/text/lines.h"
#include "models/formats/huggingface/hub.h"

enum { LARGEST_FILE = 1 << 22 };

const Option reply_options[] = {
    {"report_align", FIELD(ModelOptions, translator.config.align), NULL,
     "give each translation \"align\": pairs of a source word's number and its own word's, from 0"},
    {"tgt_file_prefix", FIELD(ModelOptions, force_target), NULL, "begin each translation with its item's \"ref\"",
     .aliases = "tgt_prefix"},
    {"verbose", NO_EFFECT(OPT_FLAG), NULL, "the server never logs users' text"},
    {"report_time", NO_EFFECT(OPT_FLAG), NULL, "times are in /metrics"},
    {0},
};

static const OptionGroup model_groups[] = {MODEL_GROUPS(0), {0}};

/* What reads an "opt". */
static const Command model_command = {
    .name = "serve", .onmt_name = "onmt_translate", .groups = model_groups, .settings_size = sizeof(ModelOptions)};

static bool is_model_option(const Argument *argument, const ModelOptions *own)
{
    const char *target = argument->target;
    return argument->given && argument->option->field.use == OPTION_STORED && target >= (const char *)own &&
           target < (const char *)(own + 1);
}

static void add_argument(Argv *words, const Argument *argument)
{
    const Option *option = argument->option;
    bool is_on;
    if (option->field.type == OPT_FLAG) {
        if (flag_parse(argument->words[0], &is_on) && is_on)
            argv_add(words, mem_format("-%s", option->name));
    } else if (argument->count == 1) {
        argv_add(words, mem_format("-%s=%s", option->name, argument->words[0]));
    } else {
        argv_add(words, mem_format("-%s", option->name));
        for (int i = 0; i < argument->count; i++)
            argv_add(words, mem_strdup(argument->words[i]));
    }
}

/* NULL unless it is a string or a number. */
static char *scalar_text(const json_t *value)
{
    return json_is_string(value)    ? mem_strdup(json_string_value(value))
           : json_is_integer(value) ? mem_format("%" JSON_INTEGER_FORMAT, json_integer_value(value))
           : json_is_real(value)    ? mem_format("%.17g", json_real_value(value))
                                    : NULL;
}

static bool add_setting(Argv *words, const char *name, const json_t *value, Error *err)
{
    if (words_find("config save_config log_file log_file_level help h model models", span_of(name)) >= 0)
        return fail_usage(err, "\"%s\" does not belong in \"opt\"; give it to the server, or to the model itself",
                          name);
    if (json_is_false(value))
        log_warning("\"%s\": false turns that flag off here; OpenNMT-py would turn it on.", name);
    /* To OpenNMT-py, a batch size of 0 is each request as one batch. */
    if (json_is_false(value) || json_is_null(value) ||
        (strcmp(name, "batch_size") == 0 && json_is_integer(value) && json_integer_value(value) == 0))
        return true;
    char *text = scalar_text(value);
    argv_add(words, text ? mem_format("-%s=%s", name, text) : mem_format("-%s", name));
    free(text);
    for (size_t i = 0; i < json_array_size(value); i++) {
        text = scalar_text(json_array_get(value, i));
        if (!text)
            return fail_usage(err, "\"%s\" takes a list of plain values", name);
        argv_add(words, text);
    }
    return !json_is_object(value) || fail_usage(err, "\"%s\" takes a value, not an object", name);
}

static char *path_under(const char *root, const char *name)
{
    const size_t size = strlen(root);
    return name[0] == '/' ? mem_strdup(name)
                          : mem_format("%s%s%s", root, size == 0 || root[size - 1] == '/' ? "" : "/", name);
}

/* One side's "tokenizer", in the terms of the onmt_tokenize transform. */
typedef struct SideTokenizer {
    const char *subword_type, *model; /* NULL without subwords */
    json_t *kwargs;                   /* those that are set */
} SideTokenizer;

static bool read_tokenizer(json_t *tokenizer, SideTokenizer *own, Error *err)
{
    const char *type = json_string_value(json_object_get(tokenizer, "type")), *name;
    if (!type || strcmp(type, "pyonmttok") != 0) {
        own->subword_type = "sentencepiece";
        own->model = json_string_value(json_object_get(tokenizer, "model"));
        json_object_set_new(own->kwargs, "mode", json_string("none"));
        return (type && strcmp(type, "sentencepiece") == 0 && own->model) ||
               fail_usage(err, "a tokenizer needs the \"type\" pyonmttok, or sentencepiece and a \"model\"");
    }
    json_t *value;
    json_object_foreach(json_object_get(tokenizer, "params"), name, value)
    {
        const bool is_bpe = strcmp(name, "bpe_model_path") == 0;
        if ((is_bpe || strcmp(name, "sp_model_path") == 0) && json_string_length(value) && !own->model) {
            own->subword_type = is_bpe ? "bpe" : "sentencepiece";
            own->model = json_string_value(value);
        } else if (!json_is_false(value) && !json_is_null(value)) {
            json_object_set(own->kwargs, name, value);
        }
    }
    value = json_object_get(tokenizer, "mode");
    return (json_is_string(value) && json_object_set(own->kwargs, "mode", value) == 0) ||
           fail_usage(err, "a tokenizer of the type pyonmttok needs a \"mode\"");
}

/* Whether it only hands the text on, to SentencePiece or as words between spaces. Then it needs no onmt_tokenize, and
 * so also suits a model that was trained without that. */
static bool passes_text_on(const SideTokenizer *own)
{
    const char *mode = json_string_value(json_object_get(own->kwargs, "mode"));
    const size_t others = json_object_size(own->kwargs) - 1;
    if (!own->model)
        return strcmp(mode, "space") == 0 && others == 0;
    return strcmp(mode, "none") == 0 && strcmp(own->subword_type, "sentencepiece") == 0 &&
           others == json_is_true(json_object_get(own->kwargs, "spacer_annotate"));
}

static bool add_tokenizer(Argv *words, json_t *tokenizer, const char *root, Error *err)
{
    if (!tokenizer)
        return true;
    const bool has_sides = json_object_get(tokenizer, "src") && json_object_get(tokenizer, "tgt");
    json_auto_t *source_kwargs = json_object(), *target_kwargs = json_object();
    SideTokenizer sides[SIDE_COUNT] = {{.kwargs = source_kwargs}, {.kwargs = target_kwargs}};
    for (Side side = SOURCE; side < SIDE_COUNT; side++)
        if (!read_tokenizer(has_sides ? json_object_get(tokenizer, side_option(side)) : tokenizer, &sides[side], err))
            return false;
    const bool is_plain = passes_text_on(&sides[SOURCE]) && passes_text_on(&sides[TARGET]) &&
                          !sides[SOURCE].model == !sides[TARGET].model;
    if (!is_plain || sides[SOURCE].model)
        argv_add(words, mem_format("-transforms=%s", is_plain ? "sentencepiece" : "onmt_tokenize"));
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const SideTokenizer *own = &sides[side];
        AUTO_FREE char *path = own->model ? path_under(root, own->model) : NULL;
        AUTO_FREE char *kwargs = json_dumps(own->kwargs, 0); /* which is YAML too */
        if (path)
            argv_add(words, mem_format("-%s_subword_model=%s", side_option(side), path));
        if (path && !is_plain)
            argv_add(words, mem_format("-%s_subword_type=%s", side_option(side), own->subword_type));
        if (!is_plain)
            argv_add(words, mem_format("-%s_onmttok_kwargs=%s", side_option(side), kwargs));
    }
    return true;
}

static bool add_checkpoints(Argv *words, const json_t *entry, const char *root, Error *err)
{
    const json_t *names = json_object_get(entry, json_object_get(entry, "models") ? "models" : "model");
    argv_add(words, mem_strdup("-model"));
    for (size_t i = 0; i < MAX(json_array_size(names), 1); i++) {
        const char *name = json_string_value(json_is_array(names) ? json_array_get(names, i) : names);
        if (!name)
            return fail_usage(err, "it needs \"model\", a file, or \"models\", a list of them");
        argv_add(words, hub_is_address(name) ? mem_strdup(name) : path_under(root, name));
    }
    return true;
}

static bool check_keys(json_t *entry, Error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach(entry, name, value)
    {
        const Span key = span_of(name);
        if (json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0))
            continue;
        if (words_find("preprocess postprocess custom_opt", key) >= 0)
            return fail_usage(err, "\"%s\" is for Python functions, which ferry cannot run; move them to the client",
                              name);
        if (strcmp(name, "ct2_model") == 0)
            return fail_usage(err, "\"ct2_model\" is not supported; leave it out, and ferry runs the checkpoint");
        if (words_find("id name model models model_root opt load timeout on_timeout tokenizer", key) < 0)
            log_warning("A model has the key \"%s\", which neither ferry nor OpenNMT-py reads.", name);
    }
    return true;
}

/* The value, or NULL where it is absent or null. */
static json_t *member(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

static bool check_types(const json_t *entry, Error *err)
{
    const json_t *id = member(entry, "id"), *load = member(entry, "load"), *timeout = member(entry, "timeout");
    const json_t *opt = member(entry, "opt"), *root = member(entry, "model_root"), *name = member(entry, "name");
    const json_t *action = member(entry, "on_timeout");
    const char *wrong = id && (!json_is_integer(id) || json_integer_value(id) < 0) ? "\"id\" must be 0 or more"
                        : load && !json_is_boolean(load)                           ? "\"load\" must be true or false"
                        : timeout && !json_is_number(timeout) ? "\"timeout\" must be a number of seconds"
                        : opt && !json_is_object(opt)         ? "\"opt\" must be an object"
                        : root && !json_is_string(root)       ? "\"model_root\" must be a string"
                        : name && !json_is_string(name)       ? "\"name\" must be a string"
                                                              : NULL;
    if (action && (!json_is_string(action) || words_find("to_cpu unload", span_of(json_string_value(action))) < 0))
        wrong = "\"on_timeout\" must be to_cpu or unload";
    return !wrong || fail_usage(err, "%s", wrong);
}

/* At the start, so that no request waits for a download, or is the first to find a name mistyped. */
static bool download_models(StringList models, Error *err)
{
    for (int i = 0; i < models.count; i++) {
        if (!hub_is_address(models.items[i]))
            continue;
        AUTO_FREE char *folder = hub_locate(models.items[i], err);
        if (!folder)
            return false;
    }
    return true;
}

static bool check_options(const ModelOptions *options, Error *err)
{
    const TranslatorOptions *translator = &options->translator;
    if (translator->dictionary.report)
        return fail_usage(err, "-report would keep users' words, which the server never does; use it with translate");
    const char *files[] = {translator->dictionary.name.path, translator->dictionary.glossary, translator->phrase_table,
                           translator->transforms.subword_model[SOURCE], translator->transforms.subword_model[TARGET]};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] && !path_check_readable(files[i], err))
            return false;
    for (Side side = SOURCE; side < SIDE_COUNT; side++) {
        const ConfigNode *kwargs = translator->transforms.onmt_kwargs[side];
        if (kwargs && !onmt_kwargs_read(kwargs, translator->transforms.subword_type[side], &(OnmtOptions){0}, err))
            return false;
    }
    return translator_options_check(translator, err) && download_models(translator->models, err);
}

static bool describe(ModelEntry *entry, const json_t *object, Error *err)
{
    json_t *models = json_array(), *opt = member(object, "opt"), *timeout = member(object, "timeout");
    for (int i = 0; i < entry->options->translator.models.count; i++)
        json_array_append_new(models, reply_string(span_of(entry->options->translator.models.items[i])));
    entry->description =
        json_pack("{s:I, s:o, s:o, s:o, s:O*, s:O*}", "model_id", entry->id, "models", models, "opt",
                  opt ? json_incref(opt) : json_object(), "timeout", timeout ? json_incref(timeout) : json_integer(-1),
                  "tokenizer", member(object, "tokenizer"), "name", member(object, "name"));
    return entry->description || fail(err, "out of memory");
}

static bool read_options(ModelEntry *entry, json_t *object, const char *root, const Arguments *outer,
                         const ModelOptions *own, Error *err)
{
    AUTO(argv_free) Argv words = {0};
    for (int i = 0; i < outer->count; i++)
        if (is_model_option(&outer->items[i], own) &&
            !json_is_false(json_object_get(member(object, "opt"), outer->items[i].option->name)))
            add_argument(&words, &outer->items[i]);
    if (!add_checkpoints(&words, object, root, err) || !add_tokenizer(&words, member(object, "tokenizer"), root, err))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach(member(object, "opt"), name, value)
    {
        if (!add_setting(&words, name, value, err))
            return false;
    }
    entry->arguments = entry->own_arguments = arguments_parse(&model_command, NULL, words.count, words.items, err);
    entry->options = entry->arguments ? entry->arguments->settings : NULL;
    return entry->options && check_options(entry->options, err);
}

static bool read_entry(Catalog *catalog, json_t *object, const char *root, const Arguments *outer,
                       const ModelOptions *own, Error *err)
{
    if (!check_keys(object, err) || !check_types(object, err))
        return false;
    json_int_t id = json_integer_value(member(object, "id"));
    while (!member(object, "id") && catalog_find(catalog, id) >= 0)
        id++;
    if (catalog_find(catalog, id) >= 0)
        return fail_usage(err, "an earlier model has the id %" JSON_INTEGER_FORMAT " too", id);
    ModelEntry *entry = &catalog->items[catalog->count++];
    *entry = (ModelEntry){.id = id, .preload = json_is_true(member(object, "load")), .timeout = -1};
    if (member(object, "model_root"))
        root = json_string_value(member(object, "model_root"));
    if (!read_options(entry, object, root, outer, own, err))
        return false;
    /* "to_cpu", the default, frees a GPU's memory, and has nothing to do for a model that is on the CPU. */
    const char *action = json_string_value(member(object, "on_timeout"));
    if (member(object, "timeout") && (entry_is_on_gpu(entry) || (action && strcmp(action, "unload") == 0)))
        entry->timeout = json_number_value(member(object, "timeout"));
    return describe(entry, object, err);
}

static bool read_list(Catalog *catalog, const json_t *config, const Arguments *outer, const ModelOptions *own,
                      Error *err)
{
    const json_t *entries = json_object_get(config, "models"), *root = member(config, "models_root");
    if (json_array_size(entries) == 0 || (root && !json_is_string(root)))
        return fail_usage(err, "expected {\"models_root\": FOLDER, \"models\": [{\"model\": FILE}, ...]}");
    catalog->items = mem_alloc(json_array_size(entries), sizeof *catalog->items);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!read_entry(catalog, json_array_get(entries, i), root ? json_string_value(root) : "./available_models",
                        outer, own, err))
            return fail_within(err, "model %zu of %zu", i + 1, json_array_size(entries));
    return true;
}

bool catalog_read(Catalog *catalog, const char *path, const ModelOptions *own, const Arguments *arguments, Error *err)
{
    *catalog = (Catalog){0};
    if (!path) {
        *catalog = (Catalog){mem_alloc(1, sizeof(ModelEntry)), 1, .ignores_ids = true};
        catalog->items[0] = (ModelEntry){.options = own, .preload = true, .timeout = -1, .arguments = arguments};
        return check_options(own, err) && describe(&catalog->items[0], NULL, err);
    }
    if (own->translator.models.count > 0)
        return fail_usage(err, "%s lists the models, so leave out -model", path);
    AUTO(buffer_free) Buffer text = {0};
    json_error_t fault;
    bool ok = lines_read_whole(path, &(ReadOptions){.raw = true}, LARGEST_FILE, &text, err);
    json_auto_t *config = ok ? json_loadb(buffer_span(&text).data, text.size, 0, &fault) : NULL;
    return ok && (config || fail_usage(err, "%s:%d: %s", path, fault.line, fault.text)) &&
           (read_list(catalog, config, arguments, own, err) || fail_within(err, "%s", path));
}

void catalog_free(Catalog *catalog)
{
    for (int i = 0; i < catalog->count; i++) {
        json_decref(catalog->items[i].description);
        arguments_free(catalog->items[i].own_arguments);
    }
    free(catalog->items);
}

int catalog_find(const Catalog *catalog, json_int_t id)
{
    for (int i = 0; i < catalog->count; i++)
        if (catalog->ignores_ids || catalog->items[i].id == id)
            return i;
    return -1;
}

bool entry_is_on_gpu(const ModelEntry *entry)
{
    return device_options_gpu(&entry->options->translator.devices) != NO_GPU;
}

Span entry_language(const ModelEntry *entry, LanguagePair named, Side side)
{
    return (named.name[side].size ? named : given_languages(&entry->options->translator.dictionary)).name[side];
}
