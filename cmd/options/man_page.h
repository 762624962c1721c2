/* Prints the option tables as the man page, ferry(1). */
#pragma once

#include "cmd/options/subcommand.h"

/* `commands` ends with NULL. */
void man_page(const Command *const *commands, Buffer *text);
