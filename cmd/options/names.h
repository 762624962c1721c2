/* Resolves option names as the user typed them, abbreviations included, and reports unknown ones. */
#pragma once

#include "cmd/options/arguments.h"

/* Accepts a name, an alias or an abbreviation, which it replaces with the name in full. */
Argument *resolve_name(const Arguments *arguments, Span *name, Error *err);
/* Finds an option by its full name or alias, or returns NULL. `groups` ends with {0}. */
const Option *find_option(const OptionGroup *groups, const char *name);
/* Whether the command has this option, or the OpenNMT-py program that it replaces does. */
bool command_knows(const Command *command, const char *name);
/* Whether one of OpenNMT-py's transforms reads this option. */
bool is_transform_setting(const Command *command, Span name);
/* For a name that is not in the tables: the option that it differs from only by a slip of the hand, or NULL. */
const Option *find_near_miss(const Arguments *arguments, Span name);
/* For a name that is not in the tables: says what is wrong with it, with `dash` before names. Returns false. */
bool fail_unknown_name(const Arguments *arguments, Span name, const char *dash, Error *err);
