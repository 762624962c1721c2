/* Parts of ferry that need a library which a machine may lack. Each is a file, libferry_NAME.so, loaded on demand. */
#pragma once

#include "core/base/error.h"

/* Where the module is, or NULL. It is sought in $FERRY_MODULES if that is set, and otherwise beside the program and
 * then in ../lib/ferry from there. The caller frees it. */
char *module_path(const char *name);

/* Loads the module for good, and gives the address of `symbol` in it. `needs` names what the module is built with and
 * runs on, such as "Open MPI", for the cure. */
const void *module_load(const char *name, const char *symbol, const char *needs, Error *err);
