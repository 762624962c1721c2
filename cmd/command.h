/* The subcommands, and how one is run: parse its options, check its outputs, then call it. */
#pragma once

#include "cmd/options/subcommand.h"

extern const Command preprocess_command, build_vocab_command, train_command, translate_command, score_command,
    replace_unk_command, average_command, release_command, import_command, export_command, checkpoints_command;
extern const Command dict_import_command, dict_learn_command, dict_lookup_command, dict_export_command;
extern const Command clean_command, plot_command, metrics_command, doctor_command, serve_command;

/* Does all that `ferry COMMAND WORD...` does, short of printing the error. */
bool command_run(const Command *command, int count, char *const *words, Error *err);
/* Checks and locks the outputs, and opens the log file. */
bool command_open_outputs(const Arguments *arguments, Error *err);
