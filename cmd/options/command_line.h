/* The grammar of Python's argparse: one dash or two, "=", abbreviations, and lists that run to the next option. */
#pragma once

#include "cmd/options/arguments.h"

/* Gives each option its words. Stops at -help. */
bool command_line_read(Arguments *arguments, int count, char *const *words, Error *err);
/* Fails if a list swallowed the name of an option that lacks its dash. Call it once -config has been read. */
bool command_line_check_lists(const Arguments *arguments, Error *err);
