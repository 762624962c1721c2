/* Prints the option tables as -help text and as the Markdown reference, docs/options.md. */
#pragma once

#include "cmd/options/subcommand.h"
#include "core/base/bytes.h"

/* "-rnn_size N" and its aliases, each between two of `quote`. */
void help_synopsis(const Option *option, const char *quote, Buffer *text);
/* The meaning, the choices or range, and the default in brackets. */
void help_description(const Option *option, Buffer *text);

/* For a terminal. */
void help_command(const Command *command, Buffer *text);
/* The reference page, in Markdown. `commands` ends with NULL. */
void help_reference(const Command *const *commands, Buffer *text);
