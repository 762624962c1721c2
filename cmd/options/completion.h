/* The option tables as a script for bash's programmable completion. */
#pragma once

#include "cmd/options/subcommand.h"

/* `commands` ends with NULL. */
void completion_script(const Command *const *commands, Buffer *text);
