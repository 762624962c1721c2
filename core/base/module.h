/* Loadable modules: the parts of ferry that need a library which a machine may lack, such as CUDA or MPI. Each is a
 * file, libferry_NAME.so. */
#pragma once

#include "core/base/error.h"

/* The home folder is by default that of the shared library or program that holds this code. `folder` is not copied. */
void module_set_home(const char *folder);

/* The module's path, which the caller frees, or NULL. If $FERRY_MODULES is set, only that folder is searched. Otherwise
 * the home folder is, and then ../lib/ferry from there. */
char *module_path(const char *name);

/* The `ferry` program that goes with this library, to be freed: the one in the home folder, or else in ../bin. */
char *module_program_path(void);

/* Loads the module, never to be unloaded, and returns the address of `symbol` in it. `needs` names what to install if
 * that fails, such as "Open MPI". */
const void *module_load(const char *name, const char *symbol, const char *needs, Error *err);
