#include "cmd/options/help.h"

#include "cmd/options/arguments.h"
#include "cmd/options/value.h"
#include "core/base/words.h"

enum { HELP_COLUMN = 32, HELP_WIDTH = 100 };

static const char *placeholder(const Option *option)
{
    static const char *const placeholders[] = {
        [OPT_FLAG] = "",        [OPT_INT] = " N",           [OPT_INT64] = " N",
        [OPT_FLOAT] = " X",     [OPT_STRING] = " TEXT",     [OPT_INTS] = " N...",
        [OPT_FLOATS] = " X...", [OPT_STRINGS] = " TEXT...", [OPT_TREE] = " TEXT",
    };
    if (option->choices)
        return option_is_list(option) ? " WORD..." : " WORD";
    if (option->path == READS)
        return option_is_list(option) ? " INPUT..." : " INPUT";
    if (option->path == WRITES_FILES || option->path == WRITES_FOLDER)
        return " PATH";
    return option->path == NOT_A_PATH ? placeholders[option->field.type] : " OUTPUT";
}

void help_synopsis(const Option *option, const char *quote, Buffer *text)
{
    buffer_printf(text, "%s-%s%s%s", quote, option->name, placeholder(option), quote);
    const char *aliases = option->aliases;
    for (Span alias; words_next(&aliases, &alias);)
        buffer_printf(text, ", %s-%.*s%s", quote, SPAN_ARGS(alias), quote);
}

static void append_meaning(const Option *option, Buffer *text)
{
    buffer_append(text, span_of(option->help));
    if (!option->choices && option->max == 0)
        return;
    buffer_printf(text, " (");
    if (option->choices)
        words_enumerate(option->choices, text);
    else
        option_describe_range(option, text);
    buffer_printf(text, ")");
}

static void append_default(const Option *option, Buffer *text)
{
    const char *unset = option->field.type == OPT_FLAG ? "false" : "none";
    if (option->required)
        buffer_printf(text, "required");
    else if (option->initial || option->initial_v3)
        buffer_printf(text, "%s", option->initial ? option->initial : unset);
    if (option->initial_v3)
        buffer_printf(text, "; %s with a data block", option->initial_v3);
}

void help_description(const Option *option, Buffer *text)
{
    AUTO(buffer_free) Buffer initial = {0};
    append_meaning(option, text);
    append_default(option, &initial);
    if (initial.size)
        buffer_printf(text, " [%s]", initial.data);
}

static bool group_has(const OptionGroup *group, OptionUse use)
{
    for (const Option *option = group->options; option->name; option++)
        if (option->field.use == use)
            return true;
    return false;
}

/* Continues a line that has reached `column`, and starts further lines at `indent`. */
static void append_wrapped(const char *words, size_t column, size_t indent, Buffer *text)
{
    for (Span word; words_next(&words, &word);) {
        if (column >= indent && column + 1 + word.size > HELP_WIDTH) {
            buffer_append_byte(text, '\n');
            column = 0;
        }
        size_t gap = column < indent ? indent - column : 1;
        buffer_printf(text, "%*s%.*s", (int)gap, "", SPAN_ARGS(word));
        column += gap + word.size;
    }
    buffer_append_byte(text, '\n');
}

static void help_option(const Option *option, Buffer *text)
{
    size_t start = text->size;
    buffer_printf(text, "  ");
    help_synopsis(option, "", text);
    if (text->size - start + 2 > HELP_COLUMN) {
        buffer_append_byte(text, '\n');
        start = text->size;
    }
    AUTO(buffer_free) Buffer description = {0};
    help_description(option, &description);
    append_wrapped(description.data, text->size - start, HELP_COLUMN, text);
}

static void help_group(const OptionGroup *group, Buffer *text)
{
    if (group_has(group, OPTION_STORED))
        buffer_printf(text, "\n%s:\n", group->title);
    for (const Option *option = group->options; option->name; option++)
        if (option->field.use == OPTION_STORED)
            help_option(option, text);
}

static void help_names(const Command *command, OptionUse use, const char *title, Buffer *text)
{
    AUTO(buffer_free) Buffer names = {0};
    for (const OptionGroup *group = command->groups; group->options; group++)
        for (const Option *option = group->options; option->name; option++)
            if (option->field.use == use)
                buffer_printf(&names, "-%s ", option->name);
    if (names.size) {
        buffer_printf(text, "\n%s:\n", title);
        append_wrapped(names.data, 0, 2, text);
    }
}

void help_command(const Command *command, Buffer *text)
{
    buffer_printf(text, "ferry %s: %s\n\nUsage: ferry %s ", command->name, command->summary, command->name);
    if (command->operand)
        buffer_printf(text, "[-%s] VALUE ", command->operand);
    buffer_printf(text, "[-OPTION [VALUE]...]...\nDefaults are in brackets.\n");
    for (const OptionGroup *group = command->groups; group->options; group++)
        help_group(group, text);
    help_group(&common_group, text);
    help_names(command, OPTION_NO_EFFECT, "Accepted, with no effect on results", text);
    help_names(command, OPTION_REFUSED, "Refused, except at their defaults", text);
}

static void append_cell(const Buffer *cell, Buffer *text)
{
    buffer_printf(text, "| ");
    for (size_t i = 0; i < cell->size; i++) {
        if (strchr("|<*\\", cell->data[i]))
            buffer_append_byte(text, '\\');
        buffer_append_byte(text, cell->data[i]);
    }
    buffer_printf(text, cell->size ? " " : "");
}

static void reference_rows(const OptionGroup *group, OptionUse use, Buffer *text)
{
    for (const Option *option = group->options; option->name; option++) {
        if (option->field.use != use)
            continue;
        AUTO(buffer_free) Buffer initial = {0}, meaning = {0};
        append_default(option, &initial);
        append_meaning(option, &meaning);
        buffer_printf(text, "| ");
        help_synopsis(option, "`", text);
        buffer_printf(text, " ");
        append_cell(&initial, text);
        append_cell(&meaning, text);
        buffer_printf(text, "|\n");
    }
}

static void reference_group(const OptionGroup *group, const char *heading, Buffer *text)
{
    if (group_has(group, OPTION_STORED))
        buffer_printf(text, "\n%s %s\n\n| Option | Default | Meaning |\n|---|---|---|\n", heading, group->title);
    reference_rows(group, OPTION_STORED, text);
}

static void reference_table(const Command *command, OptionUse use, const char *head, Buffer *text)
{
    AUTO(buffer_free) Buffer rows = {0};
    for (const OptionGroup *group = command->groups; group->options; group++)
        reference_rows(group, use, &rows);
    if (rows.size)
        buffer_printf(text, "\n### %s\n|---|---|---|\n%s", head, rows.data);
}

static void reference_link(const Command *command, Buffer *text)
{
    buffer_printf(text, "- [`%s`](#ferry-", command->name);
    for (const char *c = command->name; *c; c++)
        buffer_append_byte(text, *c == ' ' ? '-' : *c);
    buffer_printf(text, "): %s\n", command->summary);
}

void help_reference(const Command *const *commands, Buffer *text)
{
    buffer_printf(text, "# Options\n\n"
                        "`ferry help -markdown` prints this page from the tables that the parser uses. The grammar is "
                        "described in\n[opennmt.md](opennmt.md#grammar). N is a whole number and X any number; `...` "
                        "marks a list. An INPUT is read and an\nOUTPUT is written; a PATH is a folder or a prefix to "
                        "write under. [Outputs](outputs.md) says what is never replaced.\n\n");
    for (const Command *const *command = commands; *command; command++)
        reference_link(*command, text);
    reference_group(&common_group, "##", text);

    for (; *commands; commands++) {
        const Command *command = *commands;
        buffer_printf(text, "\n## ferry %s\n", command->name);
        if (command->onmt_name)
            buffer_printf(text, "\nAlso runs as `%s`.\n", command->onmt_name);
        for (const OptionGroup *group = command->groups; group->options; group++)
            reference_group(group, "###", text);
        reference_table(command, OPTION_NO_EFFECT, "No effect on results\n\n| Option | Default | Why |", text);
        reference_table(command, OPTION_REFUSED, "Refused\n\n| Option | Accepted at | Why |", text);
    }
}
