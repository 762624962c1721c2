/* The option tables as text. */
#pragma once

#include "cmd/command.h"
#include "core/bytes.h"

/* For a terminal. */
void help_command(const Command *command, Buffer *text);
/* The reference page, in Markdown. `commands` ends with NULL. */
void help_reference(const Command *const *commands, Buffer *text);
