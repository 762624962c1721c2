/* The option parser: from a command line and its -config file to a command's settings. */
#pragma once

#include "cmd/options/arguments.h"

/* `words` follow the command's name, and must outlive the result. Keys of the -config file that only `sibling` knows
 * are skipped, so that one file serves both commands; it may be NULL. With -help, the settings are left unfilled. */
Arguments *arguments_parse(const Command *command, const Command *sibling, int count, char *const *words, Error *err);
