#include "cmd/options/man_page.h"

#include "cmd/options/arguments.h"
#include "cmd/options/help.h"
#include "tokenizers/text.h"

static const char head[] =
    ".TH FERRY 1 \"\" \"ferry " FERRY_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\nferry \\- neural machine translation, from parallel text to a translator\n"
    ".SH SYNOPSIS\n\\fBferry\\fR \\fICOMMAND\\fR [\\fB\\-\\fR\\fIOPTION\\fR [\\fIVALUE\\fR]...]...\n"
    ".br\n\\fBferry help\\fR [\\fICOMMAND\\fR]\n.br\n\\fBferry version\\fR\n"
    ".SH DESCRIPTION\nferry trains and runs translation models.\n"
    "It takes OpenNMT\\-py's options, with one dash or two, and opens its checkpoints.\n"
    ".PP\nBelow, N is a whole number and X any number, dots mark a list, and defaults are in brackets.\n"
    "An INPUT is read and an OUTPUT is written; a PATH is a folder or a prefix to write under.\n"
    "\\fBferry help\\fR \\fICOMMAND\\fR also names the options that have no effect or are refused.\n"
    ".SH COMMANDS\n";

static const char tail[] = ".SH EXIT STATUS\n"
                           ".TP\n0\ndone\n.TP\n1\nfailed\n.TP\n2\nwrong usage\n"
                           ".TP\n75\nstopped by a time limit or a spot notice; run it again\n"
                           ".TP\n128 + N\nstopped by signal N\n"
                           ".SH SEE ALSO\nThe manual, in the folder \\fIdocs\\fR of ferry's source.\n";

/* `lead` is roff markup. `rest` is plain text, and is escaped so that roff prints it literally. */
static void append_line(const char *lead, Span rest, Buffer *text)
{
    buffer_printf(text, "%s\\&", lead);
    while (rest.size) {
        const int32_t c = text_next_character(&rest);
        const char *escape = c == '-' ? "\\-" : c == '\\' ? "\\e" : c == '\'' ? "\\(aq" : c == '"' ? "\\(dq" : NULL;
        if (escape)
            buffer_append(text, span_of(escape));
        else
            buffer_printf(text, c < 0x80 ? "%c" : "\\[u%04X]", c);
    }
    buffer_append_byte(text, '\n');
}

static void append_group(const OptionGroup *group, Buffer *text)
{
    bool titled = false;
    for (const Option *option = group->options; option->name; option++) {
        if (option->field.use != OPTION_STORED)
            continue;
        if (!titled)
            append_line(".SS ", span_of(group->title), text);
        titled = true;
        AUTO(buffer_free) Buffer synopsis = {0}, description = {0};
        help_synopsis(option, "", &synopsis);
        help_description(option, &description);
        append_line(".TP\n.B ", buffer_span(&synopsis), text);
        append_line("", buffer_span(&description), text);
    }
}

static void append_command(const Command *command, Buffer *text)
{
    append_line(".SH ferry ", span_of(command->name), text);
    append_line("", span_of(command->summary), text);
    if (command->onmt_name)
        buffer_printf(text, ".PP\nAlso runs as \\fB%s\\fR.\n", command->onmt_name);
    if (command->operand)
        buffer_printf(text, ".PP\nA bare word is taken as \\fB\\-%s\\fR.\n", command->operand);
    for (const OptionGroup *group = command->groups; group->options; group++)
        append_group(group, text);
}

void man_page(const Command *const *commands, Buffer *text)
{
    buffer_append(text, span_of(head));
    for (const Command *const *command = commands; *command; command++) {
        append_line(".TP 14\n.B ", span_of((*command)->name), text);
        append_line("", span_of((*command)->summary), text);
    }
    buffer_printf(text, ".SH OPTIONS\n");
    append_group(&common_group, text);
    for (; *commands; commands++)
        append_command(*commands, text);
    buffer_append(text, span_of(tail));
}
