#include "cmd/options/arguments.h"

#include "core/base/memory.h"
#include "core/base/words.h"

static const Option common_options[] = {
    {"config", FIELD(CommonSettings, config), NULL, "a YAML file of options; the command line wins over it",
     .path = READS},
    {"save_config", FIELD(CommonSettings, save_config), NULL, "write the given options to this YAML file and stop",
     .path = WRITES_TEXT},
    {"log_file", FIELD(CommonSettings, log_file), NULL, "also append the log to this file", .path = APPENDS_LOG},
    {"log_file_level", FIELD(CommonSettings, log_file_level), "NOTSET", "the lowest level that goes to the log file",
     .choices = "NOTSET DEBUG INFO WARNING ERROR CRITICAL 0 10 20 30 40 50"},
    {"help", FIELD(CommonSettings, help), NULL, "list the options and stop", .aliases = "h"},
    {0},
};

const OptionGroup common_group = {"Every command", common_options};

int common_log_level(const CommonSettings *common)
{
    enum { LEVELS = 6, LEVEL_STEP = 10 };
    return common->log_file_level % LEVELS * LEVEL_STEP;
}

bool option_has_name(const Option *option, Span name)
{
    return span_equal(span_of(option->name), name) || words_find(option->aliases, name) >= 0;
}

bool option_is_list(const Option *option)
{
    OptionType type = option->field.type;
    return type == OPT_INTS || type == OPT_FLOATS || type == OPT_STRINGS;
}

Argument *arguments_find(const Arguments *arguments, Span name)
{
    for (int i = 0; i < arguments->count; i++)
        if (option_has_name(arguments->items[i].option, name))
            return &arguments->items[i];
    return NULL;
}

static const Argument *known_argument(const Arguments *arguments, const char *name)
{
    const Argument *argument = arguments_find(arguments, span_of(name));
    REQUIRE(argument);
    return argument;
}

bool option_given(const Arguments *arguments, const char *name)
{
    return known_argument(arguments, name)->given;
}

Span option_spelling(const Arguments *arguments, const char *name)
{
    return known_argument(arguments, name)->spelling;
}

void argument_clear(Argument *argument)
{
    for (int i = 0; i < argument->count; i++)
        free(argument->words[i]);
    free(argument->words);
    free(argument->items);
    argument->words = NULL;
    argument->items = NULL;
    argument->count = 0;
}

void argument_begin(Argument *argument, Span spelling, const char *place)
{
    argument_clear(argument);
    argument->given = true;
    argument->spelling = spelling;
    argument->place = place;
    argument->tree = NULL;
}

void argument_add_word(Argument *argument, Span word)
{
    argument->words = mem_resize(argument->words, argument->count + 1, sizeof *argument->words);
    argument->words[argument->count++] = mem_format("%.*s", SPAN_ARGS(word));
}

static void add_group(Arguments *arguments, const OptionGroup *group, void *settings)
{
    for (const Option *option = group->options; option->name; option++) {
        REQUIRE(!arguments_find(arguments, span_of(option->name)));
        arguments->items = mem_resize(arguments->items, arguments->count + 1, sizeof *arguments->items);
        arguments->items[arguments->count++] = (Argument){
            .option = option,
            .target = (char *)settings + group->offset + option->field.offset,
            .spelling = span_of(option->name),
        };
    }
}

Arguments *arguments_create(const Command *command)
{
    Arguments *arguments = mem_alloc(1, sizeof *arguments);
    arguments->command = command;
    arguments->settings = mem_alloc(1, command->settings_size);
    for (const OptionGroup *group = command->groups; group->options; group++)
        add_group(arguments, group, arguments->settings);
    add_group(arguments, &common_group, &arguments->common);
    return arguments;
}

void arguments_free(Arguments *arguments)
{
    if (!arguments)
        return;
    for (int i = 0; i < arguments->count; i++) {
        path_unlock(&arguments->items[i].lock);
        argument_clear(&arguments->items[i]);
        config_free(arguments->items[i].own_tree);
    }
    config_free(arguments->file);
    free(arguments->items);
    free(arguments->settings);
    free(arguments);
}
