/* Converts an option's words to a typed, range-checked value, and formats values as text. */
#pragma once

#include "cmd/options/arguments.h"

/* Fills the argument's field from its words or, if it was not given, from `initial`. */
bool argument_store(Argument *argument, const char *initial, Error *err);

/* Whether `value` would be a valid default. */
bool argument_accepts(const Argument *argument, const char *value, Error *err);
/* For a default that depends on an input: stores a valid value in an option that was not given. */
void arguments_change_default(const Arguments *arguments, const char *name, const char *value);

bool option_is_text(const Option *option);

/* False unless the word is one of YAML's for true or false. */
bool flag_parse(const char *word, bool *flag);

/* Appends "from 1 to 256" or "0 or more", or nothing if any number will do. */
void option_describe_range(const Option *option, Buffer *text);

/* Appends a flag, a choice or numbers as they would be typed. `fields` is the struct of the option's table. */
void option_format(const Option *option, const void *fields, Buffer *text);
