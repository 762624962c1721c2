/* Parses a command line by the grammar of Python's argparse: one dash or two, "=", abbreviations, and lists that run to
 * the next option. */
#pragma once

#include "cmd/options/arguments.h"

/* Assigns the words to their options. Stops at -help. */
bool command_line_read(Arguments *arguments, int count, char *const *words, Error *err);
/* Fails if an option's name, typed without its dash, became a value of a list. Call it after reading -config. */
bool command_line_check_lists(const Arguments *arguments, Error *err);
