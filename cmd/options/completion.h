/* The option tables as a script for bash's programmable completion. */
#pragma once

#include "cmd/command.h"

/* `commands` ends with NULL. */
void completion_script(const Command *const *commands, Buffer *text);
