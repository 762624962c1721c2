/* -save_config: writes the parsed options as YAML. */
#pragma once

#include "cmd/options/arguments.h"

/* Writes the options that were given, as a file that -config reads back to the same settings. */
bool arguments_save(const Arguments *arguments, const char *path, Error *err);
