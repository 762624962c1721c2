/* Prints the option tables as a bash completion script. */
#pragma once

#include "cmd/options/subcommand.h"

/* `commands` ends with NULL. */
void completion_script(const Command *const *commands, Buffer *text);
