#include "cmd/command.h"

#include "cmd/logging.h"
#include "cmd/options/help.h"
#include "cmd/options/parser.h"
#include "cmd/options/save_config.h"
#include "cmd/outputs.h"
#include "core/io/file.h"

static bool print_help(const Command *command, Error *err)
{
    AUTO(buffer_free) Buffer text = {0};
    help_command(command, &text);
    return file_write_whole("-", buffer_span(&text), err);
}

bool command_open_outputs(const Arguments *arguments, Error *err)
{
    const Command *command = arguments->command;
    if ((command->name_outputs && !command->name_outputs(arguments->settings, arguments, err)) ||
        !outputs_check(arguments, err))
        return false;
    const char *path = arguments->common.log_file;
    return !path || strcmp(path, "-") == 0 ||
           (path_make_folders(path, err) && log_file_open(path, common_log_level(&arguments->common), err));
}

bool command_run(const Command *command, int count, char *const *words, Error *err)
{
    /* OpenNMT-py 3.x users give one file to both. */
    const Command *sibling = command == &train_command         ? &build_vocab_command
                             : command == &build_vocab_command ? &train_command
                                                               : NULL;
    AUTO_PTR(arguments_free) Arguments *arguments = arguments_parse(command, sibling, count, words, err);
    if (!arguments)
        return false;
    if (arguments->common.help)
        return print_help(command, err);
    if (arguments->common.save_config)
        return outputs_check_option(arguments, "save_config", err) &&
               arguments_save(arguments, arguments->common.save_config, err);
    return (command->forks || command_open_outputs(arguments, err)) &&
           command->run(arguments->settings, arguments, err);
}
