/* A subcommand reads its options, calls the library and reports. */
#pragma once

#include "cmd/options/option.h"

/* Every command also takes -config, -save_config, -log_file, -log_file_level and -help, which main looks after. */
typedef struct Command {
    const char *name;
    const char *onmt_name;     /* the OpenNMT-py program that it stands in for, or NULL */
    const char *summary;       /* lower case, with no full stop */
    const OptionGroup *groups; /* ends with {0} */
    size_t settings_size;
    /* `settings` is the struct that the groups describe, filled in and otherwise zero. */
    bool (*run)(void *settings, const Arguments *arguments, Error *err);
    /* Optional. Fills in the outputs whose defaults depend on other options, before outputs are checked. */
    bool (*name_outputs)(void *settings, const Arguments *arguments, Error *err);
    const char *operand; /* the option that a bare word gives, or all of them if it is a list; or NULL */
    const char *waiver;  /* an option with which no other is required, or NULL */
    bool forks;          /* `run` calls command_open_outputs itself, after it has forked */
} Command;

extern const Command preprocess_command, build_vocab_command, train_command, translate_command, score_command,
    replace_unk_command, average_command, release_command, import_command, export_command, checkpoints_command;
extern const Command dict_import_command, dict_learn_command, dict_lookup_command, dict_export_command;
extern const Command plot_command, metrics_command, doctor_command, serve_command;

/* Does all that `ferry COMMAND WORD...` does, short of printing the error. */
bool command_run(const Command *command, int count, char *const *words, Error *err);
/* Checks and locks the outputs, and opens the log file. */
bool command_open_outputs(const Arguments *arguments, Error *err);
