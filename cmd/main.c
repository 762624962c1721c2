/* The ferry program: sets up the process, finds the subcommand, runs it, and turns its error into an exit status. */
#include "cmd/command.h"
#include "cmd/logging.h"
#include "cmd/options/completion.h"
#include "cmd/options/help.h"
#include "cmd/options/man_page.h"
#include "cmd/sagemaker/container.h"
#include "cmd/sagemaker/sagemaker.h"
#include "cmd/serve/serve.h"
#include "cmd/serve/upload_formats.h"
#include "cmd/signals.h"
#include "core/base/memory.h"
#include "core/base/module.h"
#include "core/base/words.h"
#include "core/io/file.h"
#include "data/documents/child.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const Command *const commands[] = {
    &clean_command,       &preprocess_command,  &build_vocab_command,
    &train_command,       &translate_command,   &serve_command,
    &replace_unk_command, &dict_import_command, &dict_learn_command,
    &dict_lookup_command, &dict_export_command, &score_command,
    &average_command,     &release_command,     &import_command,
    &export_command,      &checkpoints_command, &plot_command,
    &metrics_command,     &doctor_command,      NULL,
};

/* Matches the subcommand's name, with "-" and "_" alike, or the OpenNMT-py program's. */
static const Command *find_command(const char *name)
{
    for (const Command *const *command = commands; *command; command++) {
        const char *a = name, *b = (*command)->name;
        for (; *a && (*a == *b || (strchr("-_", *a) && *b && strchr("-_", *b))); a++)
            b++;
        if ((!*a && !*b) || ((*command)->onmt_name && strcmp(name, (*command)->onmt_name) == 0))
            return *command;
    }
    return NULL;
}

/* The second word of a command such as "dict import", if its first is `family`. */
static const char *verb_of(const Command *command, const char *family)
{
    const size_t size = strlen(family);
    return strncmp(command->name, family, size) == 0 && command->name[size] == ' ' ? command->name + size + 1 : NULL;
}

static const Command *find_verb(const char *family, const char *verb)
{
    for (const Command *const *command = commands; *command && verb; command++)
        if (verb_of(*command, family) && strcmp(verb_of(*command, family), verb) == 0)
            return *command;
    return NULL;
}

static bool fail_unknown_command(const char *name, Error *err)
{
    AUTO(buffer_free) Buffer names = {0};
    for (const Command *const *command = commands; *command; command++)
        if (verb_of(*command, name))
            buffer_printf(&names, "%s%s", names.size ? ", " : "", verb_of(*command, name));
    if (names.size)
        return fail_usage(err, "%s needs one of these after it: %s", name, names.data);
    buffer_printf(&names, "help version");
    for (const Command *const *command = commands; *command; command++)
        buffer_printf(&names, " %s", (*command)->name);
    Span nearest = words_nearest(names.data, span_of(name));
    if (nearest.size)
        return fail_usage(err, "unknown command '%s'; did you mean %.*s?", name, SPAN_ARGS(nearest));
    return fail_usage(err, "unknown command '%s'; \"ferry help\" lists the commands", name);
}

/* `topic` is NULL for the list of commands. A family's help is that of all its verbs, unless `verb` names one. */
static bool print_help(const char *topic, const char *verb, Error *err)
{
    AUTO(buffer_free) Buffer text = {0};
    if (!topic) {
        buffer_printf(&text, "ferry: neural machine translation, from parallel text to a translator\n\n"
                             "Usage: ferry COMMAND [-OPTION [VALUE]...]...\n\nCommands:\n");
        for (const Command *const *command = commands; *command; command++)
            buffer_printf(&text, "  %-13s %s\n", (*command)->name, (*command)->summary);
        buffer_printf(&text, "  help COMMAND  list a command's options\n  version       print the version\n");
    } else if (words_find("-markdown --markdown", span_of(topic)) >= 0) {
        help_reference(commands, &text);
    } else if (words_find("-man --man", span_of(topic)) >= 0) {
        man_page(commands, &text);
    } else if (words_find("-bash --bash", span_of(topic)) >= 0) {
        completion_script(commands, &text);
    } else {
        const Command *named = find_verb(topic, verb) ? find_verb(topic, verb) : find_command(topic);
        for (const Command *const *command = commands; *command; command++) {
            if (named ? *command != named : !verb_of(*command, topic))
                continue;
            if (text.size)
                buffer_append_byte(&text, '\n');
            help_command(*command, &text);
        }
        if (!text.size)
            return fail_unknown_command(topic, err);
    }
    return file_write_whole("-", buffer_span(&text), err);
}

static bool launch(const Command *command, int count, char *const *words, Error *err)
{
    return command == &serve_command ? serve_launch(count, words, err) : command_run(command, count, words, err);
}

static bool dispatch(int count, char *const *words, Error *err)
{
    const char *program = count > 0 ? path_name(words[0]) : "";
    const Command *command = strncmp(program, "onmt_", strlen("onmt_")) == 0 ? find_command(program) : NULL;
    if (command)
        return launch(command, count - 1, words + 1, err);
    if (count < 2)
        return fail_usage(err, "a command is needed; \"ferry help\" lists them");
    if (words_find("help -help --help -h", span_of(words[1])) >= 0)
        return print_help(words[2], count > 3 ? words[3] : NULL, err);
    if (words_find("version -version --version", span_of(words[1])) >= 0)
        return file_write_whole("-", span_of("ferry " FERRY_VERSION "\n"), err);
    if (strcmp(words[1], DOCUMENT_CHILD_COMMAND) == 0)
        return child_document_main(count - 2, words + 2, upload_formats, err);
    command = find_verb(words[1], words[2]);
    if (command)
        return command_run(command, count - 3, words + 3, err);
    command = find_command(words[1]);
    if (!command && count > 2 && words_find("-help --help -h", span_of(words[2])) >= 0)
        return print_help(words[1], NULL, err);
    if (command == &train_command && count == 2 && container_is_present())
        return sagemaker_train(err);
    return command ? launch(command, count - 2, words + 2, err) : fail_unknown_command(words[1], err);
}

/* If a standard stream were closed, the first file opened would take its descriptor and get the log written into it.
 * The placeholder is opened in the wrong direction, so that using it still fails. */
static bool reserve_standard_streams(Error *err)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return fail_errno(err, "/dev/null");
    return true;
}

static bool close_stdout(Error *err)
{
    bool failed_earlier = ferror(stdout);
    if (fclose(stdout) != 0)
        return fail_errno(err, "standard output");
    return !failed_earlier || fail(err, "standard output: a write failed");
}

static void exit_out_of_memory(void)
{
    fputs("ferry: out of memory\n", stderr);
    output_remove_unfinished();
    _exit(ERROR_FAILED);
}

static void set_up_library(void)
{
    static char program[PATH_MAX];
    if (realpath("/proc/self/exe", program)) /* past any link that the program was started through */
        module_set_home(dirname(program));
    logging_install();
    mem_set_failure_handler(exit_out_of_memory);
    atexit(output_remove_unfinished);
}

int main(int argc, char **argv)
{
    Error err = {ERROR_FAILED};
    set_up_library();
    signals_install();
    bool ok = reserve_standard_streams(&err) && dispatch(argc, argv, &err) && close_stdout(&err);
    if (!ok)
        log_failure(err.message);
    log_file_close();
    if (!ok && err.kind > ERROR_SIGNAL)
        signals_exit((int)err.kind - ERROR_SIGNAL);
    return ok ? 0 : (int)err.kind;
}
