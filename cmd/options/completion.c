#include "cmd/options/completion.h"

#include "cmd/options/arguments.h"
#include "core/base/words.h"

static const char head[] = "# Completion for ferry, as `ferry help -bash` prints it.\n"
                           "_ferry() {\n"
                           "    local typed=(\"${COMP_WORDS[0]##*/}\" \"${COMP_WORDS[@]:1:COMP_CWORD-1}\")\n"
                           "    local line=\"${typed[*]} \" word=${COMP_WORDS[COMP_CWORD]} dashes='' name\n"
                           "    local option=${typed[-1]/#--/-} options='' words=''\n"
                           "    case $line in\n";

/* Where nothing is offered, bash completes file names. */
static const char tail[] = "    if [[ $word == -* ]]; then\n"
                           "        [[ $word != --* ]] || dashes=- word=${word#-}\n"
                           "        words=$options\n"
                           "    fi\n"
                           "    mapfile -t COMPREPLY < <(compgen -P \"$dashes\" -W \"$words\" -- \"$word\")\n"
                           "}\n"
                           "complete -o default -F _ferry ferry";

static void append_names(const Option *option, const char *separator, Buffer *text)
{
    buffer_printf(text, "-%s", option->name);
    const char *aliases = option->aliases;
    for (Span alias; words_next(&aliases, &alias);)
        buffer_printf(text, "%s-%.*s", separator, SPAN_ARGS(alias));
}

static void gather_group(const OptionGroup *group, Buffer *names, Buffer *choices)
{
    for (const Option *option = group->options; option->name; option++) {
        if (option->field.use != OPTION_STORED)
            continue;
        buffer_append_byte(names, ' ');
        append_names(option, " ", names);
        if (!option->choices)
            continue;
        buffer_printf(choices, "        ");
        append_names(option, " | ", choices);
        buffer_printf(choices, ") words='%s' ;;\n", option->choices);
    }
}

static void append_command(const Command *command, Buffer *text)
{
    AUTO(buffer_free) Buffer names = {0}, choices = {0};
    for (const OptionGroup *group = command->groups; group->options; group++)
        gather_group(group, &names, &choices);
    gather_group(&common_group, &names, &choices);
    buffer_printf(text, "    'ferry %s '*", command->name);
    if (command->onmt_name)
        buffer_printf(text, " | '%s '*", command->onmt_name);
    buffer_printf(text, ")\n        options='%s'\n        case $option in\n%.*s        esac\n        ;;\n",
                  names.data + 1, SPAN_ARGS(buffer_span(&choices)));
}

/* Offers the next word of each command that starts with what was typed. */
static void append_command_names(const Command *const *commands, Buffer *text)
{
    buffer_printf(text, "    *)\n        line=${line/#ferry help /ferry }\n        for name in help version");
    for (; *commands; commands++)
        buffer_printf(text, " '%s'", (*commands)->name);
    buffer_printf(text, "; do\n"
                        "            [[ \"ferry $name\" == \"$line\"* ]] || continue\n"
                        "            name=${name#\"${line#ferry }\"}\n"
                        "            words+=\" ${name%%%% *}\"\n"
                        "        done\n"
                        "        ;;\n"
                        "    esac\n");
}

void completion_script(const Command *const *commands, Buffer *text)
{
    buffer_append(text, span_of(head));
    for (const Command *const *command = commands; *command; command++)
        append_command(*command, text);
    append_command_names(commands, text);
    buffer_append(text, span_of(tail));
    for (; *commands; commands++)
        if ((*commands)->onmt_name)
            buffer_printf(text, " %s", (*commands)->onmt_name);
    buffer_append_byte(text, '\n');
}
